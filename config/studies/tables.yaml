# How many parameters is depth worth on real tables? `make real-tables` writes their files, and
# resources/tables/README.md has the rule that chose them. docs/findings.md has the results.
# Run it from the root of the clone, where the import path of the gated network starts.
name: tables
datasets:
  contraceptive: {<<: &classes {task: classification, scaling: quantile},
                  path: resources/tables/contraceptive.dat, target: Contraceptive_method}
  flare: {<<: *classes, path: resources/tables/flare.dat, target: Class}
  german: {<<: *classes, path: resources/tables/german.txt, target: column_21}
  hypothyroid: {<<: *classes, path: resources/tables/hypothyroid.txt, target: column_1}
  kc1: {<<: *classes, path: resources/tables/kc1.arff, target: defects}
  maternal: {<<: *classes, path: resources/tables/maternal.csv, target: RiskLevel}
  page_blocks: {<<: *classes, path: resources/tables/page_blocks.dat, target: Class}
  satimage: {<<: *classes, path: resources/tables/satimage.txt, target: column_37}
  segment: {<<: *classes, path: resources/tables/segment.dat, target: Class}
  yeast: {<<: *classes, path: resources/tables/yeast.txt, target: column_10, ignore: [column_1]}
  abalone: {<<: &number {task: regression, scaling: quantile},
            path: resources/tables/abalone.txt, target: column_9}
  airfoil: {<<: *number, path: resources/tables/airfoil.txt, target: column_6}
  quake: {<<: *number, path: resources/tables/quake.dat, target: Richter}
  skillcraft: {<<: *number, path: resources/tables/skillcraft.csv, target: LeagueIndex,
               ignore: [GameID]}
  white_wine: {<<: *number, path: resources/tables/white_wine.csv, target: quality}
architectures:
  depth_1: {depth: 1}
  depth_2: {depth: 2}
  depth_4: {depth: 4, training: {residual: true, layer_norm: true}}
  depth_8: {depth: 8, training: {residual: true, layer_norm: true}}
  gated: {family: config.studies.gated:Gated}
vary:
  budget: [1k, 4k, 16k]
splits: 10
seeds: 2
training:
  optimizer: adamw
  batch_size: 128
  epochs: 300
  patience: 16
tuning: # only settings that reach all five networks, so that each gets the same effort
  learning_rate: [1e-3, 3e-3, 1e-2, 3e-2]
  weight_decay: [0.01, 0.1, 1]
  trials: 6
  seeds: 1
analysis:
  primary: [test_auroc, test_rmse]
  margins: {test_auroc: 0.5%} # that of RMSE is the default, 1% of the target's SD
