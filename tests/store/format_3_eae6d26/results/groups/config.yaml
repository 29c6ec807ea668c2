name: groups
dataset:
  path: table.csv
  target: kind
  task: null
  test: null
  test_share: 0.2
  split_seed: 1
  group: site
  time: null
  time_format: null
  ignore: []
  categorical: []
  numeric: []
  missing: []
  not_missing: []
  delimiter: null
  decimal: null
  encoding: null
  header: null
  image_size: null
  axes: []
data_sources: []
architectures:
  mlp: [6]
seeds: [0]
training: {epochs: 3, batch_size: 16, optimizer: adam, learning_rate: 0.001, init: pytorch,
  activation: relu, momentum: 0.0, weight_decay: null, dropout: 0.0, residual: false,
  layer_norm: false, subset: null, random_labels: 0.5}
vary: {}
tuning:
  learning_rate: [0.001, 0.05]
  seeds: 1
  validation_share: 0.2
inside: []
analysis:
  primary: test_accuracy
  margins: {test_accuracy: 0.0015, gap: 0.0015, steps_to_threshold: 20.0, test_rmse: null,
    rmse_gap: null}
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
