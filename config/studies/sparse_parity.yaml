# Can depth find the few bits that matter? docs/findings.md has the results.

name: sparse_parity
dataset: {name: sparse_parity, bits: 30, difficulty: 4}

architectures:
  depth_1: {depth: 1, budget: 20k}
  depth_2: {depth: 2, budget: 20k}
  depth_4: {depth: 4, budget: 20k}
  depth_8: {depth: 8, budget: 20k}

seeds: 10

training:
  epochs: 100

tuning:
  learning_rate: [3e-4, 1e-3, 3e-3, 1e-2, 3e-2]

analysis:
  margins: {test_accuracy: 0.7%, gap: 0.7%} # the largest standard error of 5,000 test examples
