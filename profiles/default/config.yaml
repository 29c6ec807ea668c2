# Snakemake applies this profile by itself.

keep-going: true # one failed job does not stop the others
rerun-incomplete: true # carry on after a kill
nolock: true # Snakemake's lock would outlive a kill; each study takes one that does not

# Stamps follow settings and code (workflow/rules/study.smk). Snakemake's other triggers would also
# fire on a moved folder, or on runs that have reached the store.
rerun-triggers: [mtime]

quiet: [reason] # a job's reason lists files that only Snakemake needs to know

scheduler: greedy # the jobs are alike, and the default solver is slow with thousands

# All but source-cache, which would need a writable home.
shared-fs-usage:
  - input-output
  - persistence
  - software-deployment
  - software-deployment-cache
  - sources
  - storage-local-copies
