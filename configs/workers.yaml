# What more actors gain: raymr sweep configs/workers.yaml
output: ../results/workers
settings: {engine: ray}
cases:
  - job: topk
    generate: {kind: ints, rows: 2e7}
    grid: {workers: [1, 2, 4]}
  - job: triangles
    undirected: true
    count: true
    generate: {kind: graph, rows: 4e6}
    grid: {workers: [1, 2, 4]}
