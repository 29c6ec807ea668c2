# A first study, which takes about a minute: `parambudget run`, or `snakemake --cores all`.
# Change anything and repeat that command. It trains only the runs that are new.
# config.md in the manual lists every key, and `parambudget --help` says where the manual lies.

name: first # results appear in results/first/

# Put your own table here. This one has 1,797 handwritten digits of 8 × 8 pixels, by Alpaydin and
# Kaynak (1998), from scikit-learn and under CC BY 4.0. Leave `shape` out for an ordinary table.
dataset: {path: digits.csv, target: digit, shape: [8, 8]}

architectures: # names are yours to choose
  wide: {depth: 1, budget: 5000} # the widths are solved for that many parameters
  deep: {depth: 4, budget: 5000}
  # by_hand: [24, 24, 20] # or list the hidden widths

splits: 10 # everything below is repeated on each, so that no lucky split decides
seeds: 2 # runs of each architecture on each split

training:
  epochs: 200 # at most
  patience: 10 # a run stops after so many epochs without a gain, and keeps its best one

tuning: # each architecture gets the combination that is best on a validation part
  learning_rate: [1e-3, 3e-3, 1e-2, 3e-2]
  dropout: [0, 0.1, 0.3]
  trials: 6 # combinations that each architecture tries
  seeds: 1 # for each of them

analysis: # choose these before you see results
  primary: test_accuracy # or test_auroc, test_rmse for a regression, and others
  margins: {test_accuracy: 1%} # the largest difference that does not matter

# Repeat the comparison under other settings:
# vary:
#   activation: [relu, tanh]

# Measure the trained networks too:
# inside: [units, norms]
