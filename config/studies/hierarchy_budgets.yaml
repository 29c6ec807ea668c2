# How many parameters does one layer need to match four, on a task that is built in levels?
# docs/findings.md has the results.
name: hierarchy_budgets
dataset: {name: hierarchy, symbols: 4, difficulty: 3, train_examples: 4000}
architectures:
  depth_1: {depth: 1}
  depth_4: {depth: 4}
vary:
  budget: [5k, 20k, 80k, 320k]
seeds: 5
training:
  epochs: 100
tuning:
  learning_rate: [1e-3, 3e-3, 1e-2, 3e-2]
  seeds: 1
analysis:
  margins: {test_accuracy: 0.7%, gap: 0.7%} # the largest standard error of 5,000 test examples
