# Snakemake applies this to every run. After a kill, the same command then resumes.
rerun-incomplete: true
