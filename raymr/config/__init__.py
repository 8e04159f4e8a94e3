"""YAML configs, checked against the jobs' own options before anything runs."""
