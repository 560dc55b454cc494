# yaml-language-server: $schema=../workflow/schemas/config.schema.yaml
# The demo. Copy this file for your own data; docs/settings.md lists every setting.
samples: config/samples.tsv
results: results
title: Demo of blood cells with a simulated module
genes: [CD3D, CD79A, LYZ, NKG7]

# Two random halves of the blood cells, each dealt into three replicates. One half holds a simulated
# module of 15 genes.
contrasts:
  simulated_vs_untouched:
    conditions: [simulated, untouched]

enrichment:
  gene_sets:
    demo: resources/blood_programs.gmt
