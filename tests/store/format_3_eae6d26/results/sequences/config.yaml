name: sequences
dataset: {name: hierarchy, difficulty: 3, train_examples: 40, test_examples: 20, seed: 0,
  symbols: 4}
data_sources: []
architectures:
  cnn: {family: cnn, budget: 200, depth: 2, taper: 1.0, first_width: null}
  transformer: {family: transformer, budget: 300, depth: 1, heads: 2, patch: null}
  own: {family: 'golden_model:build', budget: 200, depth: null}
seeds: [0]
training: {epochs: 3, batch_size: 16, optimizer: adam, learning_rate: 0.01, init: pytorch,
  activation: relu, momentum: 0.0, weight_decay: null, dropout: 0.0, residual: true,
  layer_norm: true, subset: null, random_labels: 0.0}
vary:
  dropout: [0.0, 0.2]
tuning: null
inside: [gradients]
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
