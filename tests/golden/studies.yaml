# The golden runs: short ones through each family, optimiser, control and kind of data. figures.json
# has what they gave. Add a study for each new setting or path, and leave the others as they are.

optimisers:
  dataset: {path: table.csv, target: kind, scaling: standard}
  architectures: {mlp: [6, 5]}
  seeds: 2
  splits: 1
  training: {epochs: 3, batch_size: 16, learning_rate: 0.02}
  vary: {optimizer: [adam, adamw], weight_decay: [0, 0.1]}

sgd: # with long steps, or a small change would hide in the rounding
  dataset: {path: table.csv, target: kind, scaling: standard}
  architectures: {mlp: [6, 5]}
  seeds: 1
  splits: 1
  training: {epochs: 3, batch_size: 8, optimizer: sgd, learning_rate: 0.2}
  vary: {momentum: [0, 0.9], weight_decay: [0, 0.03]}

controls:
  dataset: {path: table.parquet, target: price, scaling: standard}
  architectures: {mlp: [5, 7, 4]}
  seeds: 1
  splits: 1
  training: {epochs: 3, batch_size: 16, learning_rate: 0.02}
  vary: {dropout: [0, 0.2], residual: [false, true], layer_norm: [false, true]}
  inside: gradients

activations:
  dataset: {path: idx}
  architectures: {mlp: [6, 5]}
  seeds: 1
  training: {epochs: 3, batch_size: 16, optimizer: sgd, learning_rate: 0.02}
  vary: {activation: [relu, tanh, gelu], init: [pytorch, he_uniform]}

divergence:
  dataset: {name: sparse_parity, train_examples: 40, test_examples: 20}
  architectures: {mlp: [4]}
  seeds: 1
  training: {epochs: 3, batch_size: 16, learning_rate: 1e30}

sequences:
  dataset: {name: hierarchy, train_examples: 40, test_examples: 20}
  architectures:
    cnn: {family: cnn, depth: 2, budget: 200}
    transformer: {family: transformer, depth: 1, budget: 300}
    own: {family: golden_model:build, budget: 200}
  seeds: 1
  training: {epochs: 3, batch_size: 16, learning_rate: 0.01, residual: true, layer_norm: true}
  vary: {dropout: [0, 0.2]}
  inside: gradients

images:
  dataset: {path: pictures}
  architectures:
    mlp: {depth: 2, budget: 900}
    cnn: {family: cnn, depth: 2, budget: 900}
    transformer: {family: transformer, depth: 1, budget: 900, patch: 3}
  seeds: 1
  splits: 1
  training: {epochs: 3, batch_size: 8, optimizer: sgd, learning_rate: 0.02, init: he_uniform}

tent:
  dataset: {name: tent, difficulty: 2, train_examples: 40, test_examples: 20}
  architectures:
    deep: {tent: deep}
    shallow: {tent: shallow}
    constructed: {tent: constructed, noise: 0.05}
  seeds: 1
  training: {epochs: 3, batch_size: 16, learning_rate: 0.01}
  inside: gradients

groups:
  dataset: {path: table.csv, target: kind, group: site, split_seed: 1, scaling: standard}
  architectures: {mlp: [6]}
  seeds: 1
  splits: 1
  training: {epochs: 3, batch_size: 16, random_labels: 0.5}
  tuning: {learning_rate: [1e-3, 0.05], seeds: 1}
  analysis: {primary: [test_accuracy, test_rmse]}

times:
  dataset: {path: table.csv, target: price, time: day, scaling: standard}
  architectures: {mlp: [6]}
  seeds: 1
  splits: 1
  training: {epochs: 3, batch_size: 16}
  tuning: {learning_rate: [1e-3, 0.05], seeds: 1}

arrays:
  dataset: {path: arrays.npz, scaling: standard}
  architectures: {mlp: [6]}
  seeds: 1
  splits: 1
  training: {epochs: 3, batch_size: 16}
  tuning: {learning_rate: [1e-3, 0.05], seeds: 1}
  analysis: {primary: [test_accuracy, test_rmse]}

mnist:
  dataset: mnist
  architectures: {mlp: [4]}
  seeds: 1
  training: {epochs: 3, batch_size: 1, optimizer: sgd, subset: 30} # enough steps to thin the curve

schedules:
  dataset: {path: table.csv, target: kind, scaling: quantile}
  architectures:
    adamw: {widths: [6, 5], training: {optimizer: adamw, weight_decay: 0.1, warmup: 0.3}}
    sgd: {widths: [6, 5], training: {optimizer: sgd, momentum: 0.5, learning_rate: 0.2}}
  seeds: 1
  splits: 1
  training: {epochs: 3, batch_size: 16, learning_rate: 0.02, schedule: cosine}
  vary: {class_weights: [none, balanced]}

stopping:
  dataset: {path: table.csv, target: kind, scaling: standard}
  architectures: {mlp: [12]}
  seeds: 2
  splits: 1
  training:
    {epochs: 12, batch_size: 16, patience: 2, validation_share: 0.3, class_weights: balanced}
  tuning: {learning_rate: [0.1, 0.3], weight_decay: [0, 0.001], trials: 2, seeds: 1}
  analysis: {primary: test_loss}
  inside: gradients

splits:
  dataset: {path: table.csv, target: price, group: site, scaling: quantile}
  architectures: {mlp: [6]}
  seeds: 1
  splits: 2
  training: {epochs: 3, batch_size: 16, learning_rate: 0.02, patience: 2, subset: 40}

splits_of_arrays:
  datasets:
    arrays: {path: arrays.npz, scaling: standard}
    times: {path: table.csv, target: kind, time: day, scaling: standard}
    fixed: {path: idx}
  architectures: {mlp: [6]}
  seeds: 1
  splits: 2
  training: {epochs: 3, batch_size: 16, learning_rate: 0.02, patience: 2}

turns: # of few groups that are found, with robust scaling and marked gaps
  dataset: {path: visits.csv, target: price}
  architectures: {mlp: [6]}
  seeds: 1
  splits: 3
  training: {epochs: 3, batch_size: 16, learning_rate: 0.02, patience: 2}

lone_example: # in the last batch, for a model with batch normalisation
  dataset: {name: hierarchy, train_examples: 33, test_examples: 20}
  architectures: {own: {family: golden_model:build, budget: 200}}
  seeds: 1
  training: {epochs: 3, batch_size: 16, learning_rate: 0.01}

rounds: # into the second one
  dataset: {path: table.csv, target: kind, test_share: 0.33}
  architectures: {mlp: [6]}
  splits: 4
  training: {epochs: 3, batch_size: 16, learning_rate: 0.02}

estimators:
  datasets:
    classes: {path: table.csv, target: kind}
    two_classes: {path: folds.csv, target: is_high, folds: fold, ignore: [price]}
    number: {path: visits.csv, target: price}
  architectures:
    mlp: [4]
    trees: {family: boosted_trees, arguments: {min_data_in_leaf: 3, feature_fraction: 0.5}}
    own: {family: golden_estimator:tree}
  seeds: 1
  splits: 2
  training: {epochs: 3, batch_size: 16, learning_rate: 0.02}

weighted_estimators:
  dataset: {path: table.csv, target: kind}
  architectures:
    mlp: [4]
    trees: {family: boosted_trees, arguments: {min_data_in_leaf: 3}}
    own: {family: golden_estimator:tree}
  seeds: 1
  splits: 1
  training: {epochs: 3, batch_size: 16, learning_rate: 0.02, class_weights: balanced, subset: 80%}

own_loss_and_rows:
  dataset: {path: table.csv, target: price}
  architectures: {own: {family: golden_centred:Centred, budget: 600}}
  count: flops
  seeds: 1
  splits: 1
  training: {epochs: 3, batch_size: 11, learning_rate: 0.02}

steps:
  dataset: {path: table.csv, target: kind}
  architectures:
    by_steps: {widths: [4], training: {steps: 110, beta2: 0.9, clip: 0.5}}
    by_epochs: [4]
  seeds: 1
  splits: 1
  training: {epochs: 2, batch_size: 16, learning_rate: 0.01, schedule: cosine, final_rate: 0.3}

text:
  dataset: {path: words.txt, task: language_model, context: 6}
  architectures:
    gpt: {family: transformer, depth: 1, budget: 500}
    mlp: {depth: 1, budget: 500, window: 2}
  seeds: 1
  splits: 2
  training: {epochs: 2, batch_size: 100, learning_rate: 0.01, optimizer: adamw, weight_decay: 0.5}
