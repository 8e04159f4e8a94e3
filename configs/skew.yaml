# What a hot key and a hub cost: raymr sweep configs/skew.yaml
output: ../results/skew
settings: {engine: ray}
cases:
  - job: topk
    generate: {kind: ints, rows: 2e7, hot: [0, 0.1, 0.5, 0.9]}
  - job: grandparents
    count: true
    generate: {kind: family, rows: 1e6, hub: [0, 1000, 5000]}
