# yaml-language-server: $schema=../workflow/schemas/config.schema.yaml
# The demo. Copy this file for your own data; docs/settings.md lists every setting.
samples: config/samples.tsv
results: results
title: Demo of blood cells with a simulated response
genes: [CD3D, CD79A, LYZ, NKG7]

# 700 real cells are dealt at random into six samples, which stand in for replicates. In three of
# them, half of the myeloid cells have a simulated response of 20 made-up genes.
contrasts:
  simulated_vs_untouched:
    conditions: [simulated, untouched]

enrichment:
  gene_sets:
    demo: resources/blood_programs.gmt
