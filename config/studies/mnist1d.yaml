# Four families on MNIST-1D, one of them a model of one's own. Run it from the checkout, where
# that import path starts. docs/findings.md has the results.

name: mnist1d
dataset: mnist1d

# A count that the GRU, with its one width, can meet exactly.
architectures:
  mlp: {depth: 2, budget: 10130}
  cnn: {family: cnn, depth: 3, budget: 10130}
  transformer: {family: transformer, depth: 2, budget: 10130, patch: 4}
  gru: {family: config.studies.recurrent:gru, budget: 10130}

seeds: 5

training:
  epochs: 100
  batch_size: 100

tuning:
  learning_rate: [1e-3, 3e-3, 1e-2, 3e-2]
  seeds: 1

analysis:
  margins: {test_accuracy: 1.5%, gap: 1.5%} # the standard error of 1,000 test examples near 68%
