# The trials behind docs/validation.md:
#   snakemake calibration --cores 32 --configfile config/calibration.yaml
# Put the files in resources/data/; that page says what each data set is.
subsets:
  cd4_t_cells: {column: cell_type, values: [Naive CD4 T, Memory CD4 T]}
  t_cells: {column: cell_type, values: [T cell]}
  one_patient: {column: sample, values: [AML328-D0]}
  patients: {column: condition, values: [AML]}
  controls: {column: condition, values: [ctrl]}

benchmark:
  datasets:
    aml328: {path: resources/data/vangalen_marrow_aml.h5ad, subset: one_patient}
    aml_patients: {path: resources/data/vangalen_marrow_aml.h5ad, subset: patients, samples: sample, labels: cell_type}
    combat_covid_pbmc: {path: resources/data/combat_covid_pbmc.h5ad, samples: sample}
    kang_controls: {path: resources/data/kang_ifnb.h5ad, subset: controls, samples: sample, labels: cell_type}
    kang_donors: {path: resources/data/kang_ifnb.h5ad, samples: sample, donors: donor, conditions: condition}
    velmeshev_asd_glia: {path: resources/data/velmeshev_asd_glia.h5ad, samples: sample, labels: cell_type}
    baron_mouse: {path: resources/data/baron_mouse.h5ad, labels: cell_type, species: mouse, tissues: [Pancreas]}
    joost_epidermis: {path: resources/data/joost_epidermis.h5ad, labels: cell_type, species: mouse, tissues: [Skin]}
    kang_2k: {path: resources/data/kang_2k.h5ad}
    kang_ifnb: &blood
      path: resources/data/kang_ifnb.h5ad
      labels: cell_type
      species: human
      tissues: [Blood, Immune system]
    pbmc3k: {<<: *blood, path: resources/data/pbmc3k.h5ad}
    pbmc3k_cd4: {path: resources/data/pbmc3k.h5ad, subset: cd4_t_cells}
    pbmc4k_half: {<<: *blood, path: resources/data/pbmc4k_half.h5ad}
    pbmc_facs: {<<: *blood, path: resources/data/pbmc_facs.h5ad}
    pbmc_facs_t: {path: resources/data/pbmc_facs.h5ad, subset: t_cells}
    vangalen_marrow_aml:
      <<: *blood
      path: resources/data/vangalen_marrow_aml.h5ad
      tissues: [Blood, Immune system, Bone marrow]
    xenium_breast_313g: {path: resources/data/xenium_breast_313g.h5ad}
  marker_databases:
    panglaodb: resources/data/panglaodb.tsv
    cellmarker: resources/data/cellmarker2_subset.tsv
  calibration:
    markers:
      datasets: [baron_mouse, joost_epidermis, kang_ifnb, pbmc3k, pbmc_facs, pbmc4k_half, vangalen_marrow_aml]
      repeats: 1
    decoys: {datasets: [kang_2k, pbmc4k_half, vangalen_marrow_aml, baron_mouse, joost_epidermis], repeats: 1}
    noise: {datasets: [kang_2k], repeats: 40}  # simulated; the data set is not used
    random_donors: {datasets: [velmeshev_asd_glia, aml_patients, kang_controls], repeats: 40}
    halves: {datasets: [xenium_breast_313g, pbmc3k_cd4], repeats: 40}
    tenth_of_cells: &blood_40 {datasets: [kang_2k], repeats: 40}
    fractional: *blood_40
    half_depth: {datasets: [aml328], repeats: 40}
    blind: {datasets: [pbmc3k_cd4, pbmc_facs_t], repeats: 10}
    blind_500: {datasets: [kang_2k, pbmc3k], repeats: 10}
    replicates: {datasets: [kang_2k, kang_controls, velmeshev_asd_glia], repeats: 10}
    seeds: {datasets: [kang_donors], repeats: 1}
    near_pairs: {datasets: [kang_2k], repeats: 5}
    ablation: {datasets: [baron_mouse, pbmc4k_half], repeats: 8}
    relabelings: {datasets: [velmeshev_asd_glia, aml_patients, kang_controls], repeats: 4}
    halved_type: {datasets: [kang_controls, velmeshev_asd_glia], repeats: 10}
    program_agreement: {datasets: [kang_donors, combat_covid_pbmc, velmeshev_asd_glia, aml_patients], repeats: 3}
