# The two papers' own data:  snakemake benchmark figures --cores 32 --configfile config/papers.yaml
#
# You supply these, in resources/data/ (docs/benchmarks.md says how):
#   <data set>.labels.tsv   Azimuth's predictions, for the six Azimuth sets
#   azimuth_markers.tsv     the markers of Azimuth's reference pages
#   wls_mutant.rds, wls_control.rds   the dermal cells of GEO GSE255534
# The downloads, and the names of the columns and labels within them, are untried.
subsets:
  granulocytes: {column: cell_ontology_class, values: [granulocyte]}
  monocytes: {gene: CD14, above: 0}
  # panc8 calls the donors of its inDrops data indrop1 to indrop4.
  alpha_2: {column: dataset, values: [indrop2], also: {celltype: [alpha]}}
  alpha_3: {column: dataset, values: [indrop3], also: {celltype: [alpha]}}
  t_drop_seq: {column: Method, values: [Drop-seq], also: {CellType: [Cytotoxic T cell], Experiment: [pbmc1]}}
  t_indrops: {column: Method, values: [inDrops], also: {CellType: [Cytotoxic T cell], Experiment: [pbmc1]}}

dicolo: {procedure: paper}

enrichment: {download: [hallmark, reactome], species: mouse}

benchmark:
  marker_databases:
    cellmarker: https://bio-bigdata.hrbmu.edu.cn/CellMarker/CellMarker_download_files/file/Cell_marker_All.xlsx
    azimuth: resources/data/azimuth_markers.tsv
  datasets:
    marrow_droplet: &tabula_muris
      url: https://figshare.com/ndownloader/files/13089821
      path: resources/downloads/marrow_droplet.Robj
      labels: cell_ontology_class
      species: mouse
      tissues: [Bone marrow]
      databases: [cellmarker]
      embedding: X_pca_input
      include_bounds: true
    marrow_facs:
      <<: *tabula_muris
      url: https://figshare.com/ndownloader/files/13092380
      path: resources/downloads/marrow_facs.Robj
      published:
        selected: 1741
        scores: {Mmp9: 4.508234, 1100001G20Rik: 4.624757, Itgb2l: 4.627945, Lrg1: 4.654115, C5ar1: 4.737228}
    pancreas_facs:
      <<: *tabula_muris
      url: https://figshare.com/ndownloader/files/13092386
      path: resources/downloads/pancreas_facs.Robj
      tissues: [Pancreas]
    lung_facs:
      <<: *tabula_muris
      url: https://figshare.com/ndownloader/files/13092194
      path: resources/downloads/lung_facs.Robj
      tissues: [Lung]
    granulocytes:
      path: resources/downloads/marrow_facs.Robj
      subset: granulocytes
      species: mouse
      tissues: [Bone marrow]
      databases: [cellmarker]
      min_gene_cells: 5
    human_kidney: &azimuth
      url: https://seurat.nygenome.org/azimuth/demo_datasets/kidney_demo_stewart.rds
      path: resources/downloads/human_kidney.rds
      metadata: resources/data/human_kidney.labels.tsv
      labels: predicted.annotation.l2
      species: human
      tissues: [kidney]
      databases: [azimuth]
      min_gene_cells: 5
      include_bounds: true
    human_marrow:
      <<: *azimuth
      url: https://seurat.nygenome.org/azimuth/demo_datasets/bmcite_demo.rds
      path: resources/downloads/human_marrow.rds
      metadata: resources/data/human_marrow.labels.tsv
      labels: predicted.celltype.l2
      species: human
      tissues: [bone marrow]
    human_pancreas:
      <<: *azimuth
      url: https://seurat.nygenome.org/azimuth/demo_datasets/enge.rds
      path: resources/downloads/human_pancreas.rds
      metadata: resources/data/human_pancreas.labels.tsv
      labels: predicted.annotation.l1
      species: human
      tissues: [pancreas]
    human_lung:
      <<: *azimuth
      url: https://seurat.nygenome.org/hlca_ref_files/ts_opt.rds
      path: resources/downloads/human_lung.rds
      metadata: resources/data/human_lung.labels.tsv
      labels: predicted.ann_level_3
      species: human
      tissues: [lung]
    human_cortex:
      <<: *azimuth
      url: https://seurat.nygenome.org/azimuth/demo_datasets/allen_m1c_2019_ssv4.rds
      path: resources/downloads/human_cortex.rds
      metadata: resources/data/human_cortex.labels.tsv
      labels: predicted.subclass
      species: human
      tissues: [motor cortex]
    mouse_cortex:
      <<: *azimuth
      url: https://seurat.nygenome.org/azimuth/demo_datasets/allen_mop_2020.rds
      path: resources/downloads/mouse_cortex.rds
      metadata: resources/data/mouse_cortex.labels.tsv
      labels: predicted.subclass
      species: mouse
      tissues: [motor cortex]
    smom2_mutant:
      url: https://figshare.com/ndownloader/files/55008218
      path: resources/downloads/smom2_mutant.rds
    smom2_control:
      url: https://figshare.com/ndownloader/files/55008224
      path: resources/downloads/smom2_control.rds
    wls_mutant: {path: resources/data/wls_mutant.rds}
    wls_control: {path: resources/data/wls_control.rds}
    pbmc10k_monocytes:
      url: https://cf.10xgenomics.com/samples/cell-exp/3.0.0/pbmc_10k_v3/pbmc_10k_v3_filtered_feature_bc_matrix.h5
      path: resources/downloads/pbmc10k.h5
      subset: monocytes
    alpha_2:
      url: https://seurat.nygenome.org/src/contrib/panc8.SeuratData_3.0.2.tar.gz
      member: panc8.SeuratData/data/panc8.rda
      path: resources/downloads/panc8.rda
      subset: alpha_2
    alpha_3: {path: resources/downloads/panc8.rda, subset: alpha_3}
    t_drop_seq:
      url: https://seurat.nygenome.org/src/contrib/pbmcsca.SeuratData_3.0.0.tar.gz
      member: pbmcsca.SeuratData/data/pbmcsca.rda
      path: resources/downloads/pbmcsca.rda
      subset: t_drop_seq
    t_indrops: {path: resources/downloads/pbmcsca.rda, subset: t_indrops}
  robustness:
    datasets: [marrow_facs, marrow_droplet, pancreas_facs, lung_facs, human_kidney, human_marrow, human_pancreas, human_lung]
    sweeps:
      depth: [0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1]
  differential:
    scenarios:
      pbmc10k: {datasets: [pbmc10k_monocytes]}
      pancreas: {datasets: [alpha_2, alpha_3], cells: 596}
      pbmcsca: {datasets: [t_drop_seq, t_indrops], cells: 1108}
  comparisons:
    marrow: {datasets: [marrow_facs, marrow_droplet], figures: [lmd_4], genes: [Cd79a, Camp]}
    smom2: {datasets: [smom2_mutant, smom2_control], figures: [lmd_5, lmd_6a, dicolo_4, dicolo_s6], genes: [Lef1]}
    wls: {datasets: [wls_control, wls_mutant], figures: [dicolo_4]}
