name: stopped
dataset:
  path: churn.csv
  target: left
  task: null
  test: null
  test_share: 0.2
  split_seed: 0
  group: null
  time: null
  time_format: null
  ignore: []
  categorical: []
  numeric: []
  missing: []
  not_missing: []
  scaling: quantile
  delimiter: null
  decimal: null
  encoding: null
  header: null
  image_size: null
  shape: []
  axes: []
data_sources: []
architectures:
  plain:
    training: {schedule: cosine, warmup: 0.1}
    tuning:
      dropout: [0.0, 0.2]
    widths: [6]
  gated:
    training: null
    tuning:
      arguments:
        slope: [0.1, 0.5]
    family: gated_model:build
    budget: 50
    depth: null
    arguments: {}
seeds: [0]
training: {epochs: 12, batch_size: 16, optimizer: adam, learning_rate: 0.1, init: pytorch,
  activation: relu, momentum: 0.0, weight_decay: null, dropout: 0.0, residual: false,
  layer_norm: false, patience: 1, schedule: constant, warmup: 0.0, class_weights: balanced,
  validation_share: null, subset: null, random_labels: 0.0}
vary: {}
tuning: {seeds: 1}
inside: []
analysis:
  primary: test_auroc
  margins: {test_accuracy: 0.0015, gap: 0.0015, steps_to_threshold: 20.0, test_rmse: null,
    rmse_gap: null, test_mae: null, test_r2: 0.01, test_auroc: 0.005, test_balanced_accuracy: 0.005,
    test_average_precision: 0.01, test_loss: null}
  threshold: 0.9
device: auto
claims: []
tutorial:
  depths: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
  probability: 0.05
  sample_size: 10
  amplitudes: [20.0, 100.0]
  bounds: [1.0, 1000.0, 1000000.0]
training_code: null
