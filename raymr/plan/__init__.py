"""Plans as data: nodes, the rules that improve them, and their lowering to stages."""
