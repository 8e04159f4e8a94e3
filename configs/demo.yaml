# The built-in jobs on one local Ray: raymr run configs/demo.yaml
settings: {engine: ray}
jobs:
  - {job: topk, input: ../examples/data/visits.txt, k: 3}
  - {job: triangles, input: ../examples/data/follows.txt, undirected: true}
  - {job: friends, input: ../examples/data/friends.txt, min: 2}
  - {job: grandparents, input: ../examples/data/family.csv}
  - {job: pagerank, input: ../examples/data/follows.txt, top: 2}
  - {job: components, input: ../examples/data/family.csv, sizes: true}
  - {job: distances, input: ../examples/data/follows.txt, source: ada}
  - job: matmul
    left: ../examples/data/left.txt
    right: ../examples/data/right.txt
    smooth: true
    shape: [10, 8, 6]
    dense: true
