name: both
datasets:
  kinds:
    path: kinds.csv
    sheet: null
    target: kind
    task: null
    test: null
    test_share: 0.2
    split_seed: 0
    group: null
    time: null
    time_format: null
    independent_rows: false
    ignore: []
    categorical: []
    numeric: []
    missing: []
    not_missing: []
    scaling: standard
    delimiter: null
    decimal: null
    encoding: null
    header: null
    image_size: null
    shape: []
    axes: []
  sizes:
    path: sizes.csv
    sheet: null
    target: size
    task: null
    test: null
    test_share: 0.2
    split_seed: 0
    group: null
    time: null
    time_format: null
    independent_rows: false
    ignore: []
    categorical: []
    numeric: []
    missing: []
    not_missing: []
    scaling: standard
    delimiter: null
    decimal: null
    encoding: null
    header: null
    image_size: null
    shape: []
    axes: []
splits: 1
data_sources: []
architectures:
  a: [3]
seeds: [0]
training: {epochs: 3, batch_size: 64, optimizer: adam, learning_rate: 0.001, init: pytorch,
  activation: relu, momentum: 0.0, weight_decay: null, dropout: 0.0, residual: false,
  layer_norm: false, patience: 2, schedule: constant, warmup: 0.0, class_weights: none,
  validation_share: 0.3, subset: null, random_labels: 0.0}
vary: {}
tuning:
  learning_rate: [0.01, 0.1]
  seeds: 1
inside: []
analysis:
  primary: [test_accuracy, test_rmse]
  margins: {test_accuracy: 0.0015, gap: 0.0015, steps_to_threshold: 20.0, test_balanced_accuracy: 0.005,
    test_auroc: 0.005, test_average_precision: 0.01, test_loss: null, test_rmse: null,
    rmse_gap: null, test_mae: null, test_r2: 0.01}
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
