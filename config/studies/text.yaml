# A first try of language models, in about two minutes. The text is Python's own help:
#   python3 -X utf8 -c "from pydoc_data.topics import topics; print(*topics.values())" > python.txt
name: text
dataset: {path: python.txt, task: language_model, context: 32}
architectures:
  gpt: {family: transformer, depth: [1, 2, 4], budget: 20k}
  mlp: {depth: 1, budget: 20k}
seeds: 3
training: {steps: 1500, batch_size: 16, learning_rate: 0.01, schedule: cosine, warmup: 0.05, clip: 1}
