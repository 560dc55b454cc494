# A tiny, offline run of every benchmark and figure, on the demo's cells. Its numbers mean little.
#   snakemake benchmark figures --cores 2 --configfile config/benchmark_demo.yaml
enrichment:
  gene_sets: {demo: resources/blood_programs.gmt}

dicolo: {procedure: paper, variable_genes: 100}

benchmark:
  datasets:
    blood: {path: resources/demo/blood.h5ad, labels: cell_type}
    simulated: {path: resources/demo/half_simulated.h5ad, labels: cell_type}
    untouched: {path: resources/demo/half_untouched.h5ad, labels: cell_type}
    # LMD's figures need the genes of the cell cycle, so these are the demo's two conditions with a simulated one.
    responding: {path: resources/demo/cycling_simulated.h5ad, labels: cell_type}
    resting: {path: resources/demo/cycling_untouched.h5ad, labels: cell_type}
  markers:
    datasets: [blood]
    density_genes: [20, 100]
  robustness:
    datasets: [blood]
    sweeps:
      neighbors: [5, 20]
      space: [10, tsne]
      cells: [10, 300]
      depth: [0.1, 0.5]
      ambient: [0.02, 0.3]
      rare_type: [0.25, 1]
      coarse: [200]
      resolution: [1]
  differential:
    scenarios:
      halves: {datasets: [blood]}
    repeats: 1
    share: [0.1]
    dropout: [0.4]
    genes: [15]
  comparisons:
    halves:
      datasets: [simulated, untouched]
      figures: [dicolo_4, dicolo_s6]
      neighbors: [15]
      diffusion_components: [0]
    cycling: {datasets: [responding, resting], figures: [lmd_4, lmd_5, lmd_6a]}
