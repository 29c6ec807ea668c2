# Which depth suits real tables, and do networks match trees? `make real-tables` writes the files,
# and resources/tables/README.md has the rule that chose them. docs/findings.md has the results.
# Everything else is at its default: the splits, early stopping, the search and the metrics.
name: tables
datasets:
  contraceptive: {task: classification, path: resources/tables/contraceptive.dat,
                  target: Contraceptive_method}
  flare: {task: classification, path: resources/tables/flare.dat, target: Class}
  german: {task: classification, path: resources/tables/german.txt, target: column_21}
  hypothyroid: {task: classification, path: resources/tables/hypothyroid.txt, target: column_1}
  kc1: {task: classification, path: resources/tables/kc1.arff, target: defects}
  maternal: {task: classification, path: resources/tables/maternal.csv, target: RiskLevel}
  page_blocks: {task: classification, path: resources/tables/page_blocks.dat, target: Class}
  satimage: {task: classification, path: resources/tables/satimage.txt, target: column_37}
  segment: {task: classification, path: resources/tables/segment.dat, target: Class}
  yeast: {task: classification, path: resources/tables/yeast.txt, target: column_10,
          ignore: [column_1]}
  abalone: {task: regression, path: resources/tables/abalone.txt, target: column_9}
  airfoil: {task: regression, path: resources/tables/airfoil.txt, target: column_6}
  quake: {task: regression, path: resources/tables/quake.dat, target: Richter}
  skillcraft: {task: regression, path: resources/tables/skillcraft.csv, target: LeagueIndex,
               ignore: [GameID]}
  white_wine: {task: regression, path: resources/tables/white_wine.csv, target: quality}
architectures:
  mlp: {depth: [1, 2, 4, 8], training: {residual: true}}
  trees: {family: boosted_trees}
vary:
  budget: [2k, 8k]
