name: sample
dataset: {path: data}
data_sources: []
architectures:
  small: [3]
seeds: [0]
training: {epochs: 3, batch_size: 8, optimizer: adam, learning_rate: 0.05, init: pytorch,
  activation: relu}
claims: []
tutorial:
  depths: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
  probability: 0.05
  sample_size: 10
  amplitudes: [20.0, 100.0]
  bounds: [1.0, 1000.0, 1000000.0]
training_code: null
