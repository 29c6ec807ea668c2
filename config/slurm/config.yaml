# snakemake --profile config/slurm. docs/cluster.md explains each setting.

# Your cluster. Without an account or a partition, SLURM takes its default. Keep both pairs of
# quotes: Snakemake reads these values as Python, and would turn 2024-123 into 1901.
default-resources:
  # slurm_account: "'my_project'"
  # slurm_partition: "'cpu'" # for studies with `device: cpu`
  tmpdir: system_tmpdir
set-resources:
  train_on_gpu: &on_a_gpu
    slurm_partition: "'gpu'"
    gpu: 1 # --gpus=1; or replace this line with `gres: "'gpu:1'"`
    # gpu_model: "'a100'" # --gpus=a100:1
    # constraint: "'a100'" # --constraint=a100
  replay_on_gpu: *on_a_gpu

# How much is queued or running at once.
jobs: 20
resources:
  cluster_runs: 2000

# The rest suits any cluster.
executor: slurm
local-cores: 2
latency-wait: 60 # a shared file system may show a node's files late
show-failed-logs: true
set-resource-scopes: [runtime=local] # a cap on it is for each job, not for their sum
retries: 3
slurm-no-requeue: true # Snakemake resubmits, with more time and memory
nolock: true # its lock would outlive a killed shell; the workflow takes one that does not
slurm-pass-command-as-script: true # one layer of quoting less
slurm-delete-logfiles-older-than: 0 # that clean-up also removes the log folders of queued jobs
slurm-status-command: squeue # needs no accounting database
