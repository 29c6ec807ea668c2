# Deep and thin, or wide and shallow? Tiny language models, in about an hour on two cores.
# resources/text/README.md says where to get the text, and docs/findings.md has the results.
name: language
dataset: {path: resources/text/tinyshakespeare.txt, task: language_model, context: 64}
architectures:
  gpt: {family: transformer, depth: [1, 2, 4, 8], heads: 2}
vary:
  budget: [15k, 45k, 135k]
  count: [parameters, non_embedding]
seeds: 4
training:
  steps: 1300 # one pass over the training part, or about a million bytes
  batch_size: 12
  optimizer: adamw
  weight_decay: 0.1
  beta2: 0.99
  clip: 1
  schedule: cosine
  warmup: 0.05
  final_rate: 0.1
  validation_share: 0.1
tuning:
  learning_rate: [5e-3, 1e-2, 2e-2, 4e-2]
  seeds: 1
