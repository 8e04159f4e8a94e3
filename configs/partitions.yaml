# What the number of partitions costs: raymr sweep configs/partitions.yaml
output: ../results/partitions
settings: {engine: ray}
cases:
  - job: topk
    generate: {kind: [ints, urls], rows: 1e7}
    grid: {partitions: [1, 8, 64, 256]}
