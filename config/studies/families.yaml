# Three families with one count on Fashion-MNIST. docs/findings.md has the results.

name: families
dataset: fashion_mnist

architectures:
  mlp: {depth: 2, budget: 30k}
  cnn: {family: cnn, depth: 3, budget: 30k}
  transformer: {family: transformer, depth: 2, budget: 30k, patch: 7}

seeds: 5

training:
  epochs: 5
  batch_size: 128
  validation_share: 10%

tuning:
  learning_rate: [1e-3, 3e-3, 1e-2]
  seeds: 1

analysis:
  threshold: 80%
  margins: {test_accuracy: 0.3%, gap: 0.3%} # the standard error of 10,000 test images near 88%
