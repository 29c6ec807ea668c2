# The paper's question with equal counts and a learning rate tuned for each shape: 180 runs.
# docs/findings.md has the results.

name: equal_budget
dataset: mnist

architectures:
  depth_1: {depth: 1, budget: 100975}
  depth_2: {depth: 2, budget: 100975}
  depth_3: {depth: 3, budget: 100975}
  depth_5: {depth: 5, budget: 100975}
  depth_8: {depth: 8, budget: 100975}
  # The control: above, a deeper network also has a narrower first layer.
  first_64_depth_2: {depth: 2, budget: 100975, first_width: 64}
  first_64_depth_3: {depth: 3, budget: 100975, first_width: 64}
  first_64_depth_5: {depth: 5, budget: 100975, first_width: 64}
  first_64_depth_8: {depth: 8, budget: 100975, first_width: 64}

seeds: 10

training:
  epochs: 20
  batch_size: 64
  optimizer: adam
  validation_share: 10%

tuning:
  learning_rate: [1e-4, 2e-4, 5e-4, 1e-3, 2e-3]
  seeds: 2
