# yaml-language-server: $schema=../workflow/schemas/config.schema.yaml
# The demo. Copy this file for your own data; docs/settings.md lists every setting.
samples: config/samples.tsv
results: results

# Two random halves of the blood cells. One holds a simulated module of 15 genes.
contrasts:
  simulated_vs_untouched:
    conditions: [simulated, untouched]

enrichment:
  gene_sets:
    demo: resources/blood_programs.gmt
