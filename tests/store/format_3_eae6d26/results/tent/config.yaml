name: tent
dataset: {name: tent, difficulty: 2, train_examples: 40, test_examples: 20, seed: 0}
data_sources: []
architectures:
  deep: {tent: deep, width: null, noise: null}
  shallow: {tent: shallow, width: null, noise: null}
  constructed: {tent: constructed, width: null, noise: 0.05}
seeds: [0]
training: {epochs: 3, batch_size: 16, optimizer: adam, learning_rate: 0.01, init: pytorch,
  activation: relu, momentum: 0.0, weight_decay: null, dropout: 0.0, residual: false,
  layer_norm: false, subset: null, random_labels: 0.0}
vary: {}
tuning: null
inside: [gradients]
analysis:
  primary: test_rmse
  margins: {test_accuracy: 0.0015, gap: 0.0015, steps_to_threshold: 20.0, test_rmse: 0.01,
    rmse_gap: 0.01}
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
