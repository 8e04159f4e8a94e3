# How time grows with the input: raymr sweep configs/input-size.yaml
output: ../results/input-size
settings: {engine: ray}
cases:
  - job: topk
    generate: {kind: ints, rows: [1e5, 1e6, 1e7]}
  - job: friends
    generate: {kind: friends, rows: [1e3, 1e4]}
  - job: grandparents
    generate: {kind: family, rows: [1e4, 1e5, 1e6]}
  - job: smooth
    generate: {kind: matrix, dense: true, rows: [100, 1000]}
  - job: matmul
    generate: {kind: matrix, rows: [1e3, 1e4, 5e4]}
