# The runs behind docs/validation.md:  snakemake benchmark figures --cores 32 --configfile config/benchmark.yaml
# Put the files in resources/data/; that page says what each data set is.
subsets:
  monocytes: {gene: S100A8, above: 3}
  t_cells: {gene: CD3D, above: 0}
  aml328: {column: sample, values: [AML328-D0]}
  aml210a: {column: sample, values: [AML210A-D0]}
  aml419a: {column: sample, values: [AML419A-D0]}
  stimulated: {column: condition, values: [stim]}
  control: {column: condition, values: [ctrl]}

dicolo: {procedure: paper}

enrichment:
  gene_sets: {hallmark: resources/data/hallmark.human.gmt}

benchmark:
  datasets:
    baron_mouse: {path: resources/data/baron_mouse.h5ad, labels: cell_type, species: mouse, tissues: [Pancreas]}
    joost_epidermis: {path: resources/data/joost_epidermis.h5ad, labels: cell_type, species: mouse, tissues: [Skin]}
    kang_ifnb: &blood
      path: resources/data/kang_ifnb.h5ad
      labels: cell_type
      species: human
      tissues: [Blood, Immune system]
    pbmc3k: {<<: *blood, path: resources/data/pbmc3k.h5ad}
    pbmc4k_half: {<<: *blood, path: resources/data/pbmc4k_half.h5ad}
    pbmc_facs: {<<: *blood, path: resources/data/pbmc_facs.h5ad}
    mixology_cell_lines: {path: resources/data/mixology_cell_lines.h5ad, labels: cell_type}
    pbmc8k_monocytes: {path: resources/data/pbmc8k.h5ad, subset: monocytes}
    pbmc8k_t: {path: resources/data/pbmc8k.h5ad, subset: t_cells}
    pbmc3k_t: {path: resources/data/pbmc3k.h5ad, subset: t_cells}
    aml328: {path: resources/data/vangalen_marrow_aml.h5ad, subset: aml328, labels: cell_type}
    aml210a: {path: resources/data/vangalen_marrow_aml.h5ad, subset: aml210a, labels: cell_type}
    aml419a: {path: resources/data/vangalen_marrow_aml.h5ad, subset: aml419a, labels: cell_type}
    stimulated: {path: resources/data/kang_ifnb.h5ad, subset: stimulated, labels: cell_type}
    control: {path: resources/data/kang_ifnb.h5ad, subset: control, labels: cell_type}
  marker_databases:
    panglaodb: resources/data/panglaodb.tsv
    cellmarker: resources/data/cellmarker2_subset.tsv
  markers:
    datasets: [baron_mouse, joost_epidermis, kang_ifnb, pbmc3k, pbmc4k_half, pbmc_facs, mixology_cell_lines]
  robustness:
    datasets: [baron_mouse]
    sweeps: {coarse: [100, 250, 500, 1000], resolution: [0.5, 2, 5]}
  differential:
    scenarios:
      no_batch: {datasets: [pbmc8k_monocytes], cells: 500}
      donors: {datasets: [aml328, aml419a], cells: 500}
      platforms: {datasets: [pbmc3k_t, pbmc8k_t], cells: 500}
    # Fewer repeats and values than the paper's, which are the defaults.
    repeats: 2
    share: [0.05, 0.1, 0.2]
    dropout: [0.1, 0.4, 0.7]
    genes: [5, 15, 30]
  comparisons:
    marrow: {datasets: [aml419a, aml210a], figures: [lmd_4, lmd_5, lmd_6a]}
    interferon:
      datasets: [stimulated, control]
      figures: [lmd_6a, dicolo_4, dicolo_s6]
      neighbors: [5, 15, 25]
      diffusion_components: [0, 5, 25]
