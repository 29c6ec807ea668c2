# The paper with 30 seeds, under both initialisations that it describes: 300 runs.
# docs/findings.md has the results.

name: replication
dataset: mnist

architectures:
  ultra_wide: [127]
  wide: [110, 85]
  normal: [105, 80, 50]
  deep: [95, 75, 60, 50]
  ultra_deep: [90, 70, 60, 50, 40]

seeds: 30

training:
  epochs: 20
  batch_size: 64
  optimizer: adam
  learning_rate: 1e-3
  activation: relu

vary:
  init: [pytorch, he_uniform]

analysis:
  primary: test_accuracy
  margins: {test_accuracy: 0.15%, gap: 0.15%, steps_to_threshold: 20}
  threshold: 90%

claims: [paper]
