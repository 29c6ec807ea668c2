# The paper's question on harder images, with equal counts and a learning rate for each shape.
# docs/findings.md has the results.

name: fashion_mnist
dataset: fashion_mnist

architectures:
  depth_1: {depth: 1, budget: 100975}
  depth_2: {depth: 2, budget: 100975}
  depth_4: {depth: 4, budget: 100975}
  depth_8: {depth: 8, budget: 100975}

seeds: 10

training:
  validation_share: 10%

tuning:
  learning_rate: [2e-4, 5e-4, 1e-3, 2e-3]
  seeds: 1

analysis:
  threshold: 80%
  margins: {test_accuracy: 0.3%, gap: 0.3%} # the standard error of 10,000 test images near 88%
