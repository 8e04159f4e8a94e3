# For clusters that lack raymr's dependencies. From a checkout:
#   ray job submit --runtime-env configs/runtime-env.yaml --working-dir . -- python -m raymr ...
pip:
  packages:
    - cloudpickle>=3
    - jinja2>=3.1
    - msgpack>=1
    - numba>=0.68
    - numpy>=2.0
    - polars>=2.2,<3
    - psutil>=6
    - pyarrow>=22
    - pydantic>=2.9
    - PyYAML>=6
    - scipy>=1.15
    - tqdm>=4.66
  # Without a package index, name a folder of wheels that every node can read:
  # pip_install_options: [--no-index, --find-links, /shared/wheels]
