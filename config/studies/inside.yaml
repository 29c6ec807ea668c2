# What happens inside the paper's five networks. After `make run`, three of the seeds are stored.
# docs/findings.md has the results.

name: inside
dataset: mnist

architectures:
  ultra_wide: [127]
  wide: [110, 85]
  normal: [105, 80, 50]
  deep: [95, 75, 60, 50]
  ultra_deep: [90, 70, 60, 50, 40]

seeds: 5

inside: [gradients, units, similarity]
