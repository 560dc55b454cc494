# localgenes run --configfile config.yaml --profile slurm
# Add your site's needs on the command line, or in a copy of this file:
#   --default-resources slurm_account=NAME slurm_partition=NAME
executor: slurm
jobs: 100
cores: 2048
local-cores: 2
retries: 2  # each retry doubles the memory and the time
keep-going: true
rerun-incomplete: true
latency-wait: 60

# A heavy rule uses as many threads as it is given, with the same results.
set-threads:
  preprocess_sample: 2
  preprocess_condition: 4
  preprocess_study: 4
  build_graph: 4
  score_genes: 8
  find_modules: 8
  project_modules: 8
  find_programs: 8
  measure_programs: 2
  build_cell_cost: 8
  select_genes: 8
  solve_transport: 8
  compare_conditions: 2

# Jobs of a few seconds share a submission.
groups:
  plot_sample: small
  plot_cell_cycle: small
  plot_differences: small
  enrich_markers: small
  enrich_differences: small
group-components:
  small: 4
