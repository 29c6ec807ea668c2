name: sites
dataset:
  path: train.csv
  target: site
  task: null
  test: test.csv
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
  delimiter: null
  decimal: null
  encoding: null
  header: null
  image_size: null
data_sources: []
architectures:
  small: [3]
seeds: [0]
training: {epochs: 3, batch_size: 8, optimizer: sgd, learning_rate: 0.1, init: pytorch,
  activation: relu, momentum: 0.9, weight_decay: null, dropout: 0.0, residual: false,
  layer_norm: false}
vary: {}
tuning: null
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
