# A first study, which takes a minute or less: `snakemake --cores all`.
# Change anything and repeat that command. It trains only the runs that are new.
# config.md in the manual lists every key, and `parambudget --help` says where the manual lies.

name: first # results appear in results/first/

dataset: mnist # comes with parambudget
# dataset: {path: houses.csv, target: price} # or your own table, NPZ file or folder of images

architectures: # names are yours to choose
  wide: {depth: 1, budget: 20k} # the widths are solved for that many parameters
  deep: {depth: 4, budget: 20k}
  # by_hand: [24, 24, 20] # or list the hidden widths

seeds: 3 # runs of each architecture; the report says how many a verdict would need

training:
  epochs: 3 # few, to be quick
  batch_size: 64
  learning_rate: 1e-3
  # patience: 16 # with many more epochs: stop early, and keep the best epoch

# One setting may suit one shape better. This chooses the best for each, on a validation split:
# tuning:
#   learning_rate: [3e-4, 1e-3, 3e-3, 1e-2]
#   dropout: [0, 0.1, 0.3]
#   trials: 6 # combinations for each architecture

# Repeat the comparison under other settings:
# vary:
#   activation: [relu, tanh]

# The metric, and the largest difference that does not matter. Choose them before you see results:
# analysis:
#   primary: test_accuracy # or test_auroc, test_mae and others
#   margins: {test_accuracy: 0.5%}

# Measure the trained networks too:
# inside: [units, norms]
