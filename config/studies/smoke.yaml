# Every stage in half a minute. It is not the paper's set-up, so the paper's claims are "not tested".

name: smoke
dataset: mnist

architectures:
  wide: [32]
  deep: [30, 28, 28]

seeds: 2

training:
  epochs: 2

claims: [tutorial, paper]
