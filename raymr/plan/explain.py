"""A plan as text: a tree with its last step on top."""

from raymr.io.source import described
from raymr.plan.node import Node, walk
from raymr.plan.rules import readers
from raymr.plan.sources import Reading


def explain(root: Node) -> str:
    """How each file will be read, then the tree. A step's only input stands right below it."""
    scans = [node for node in walk(root) if isinstance(node, Reading)]
    files = dict.fromkeys(line for scan in scans for line in described(scan.readers))
    return "\n".join([*files, *tree(root)])


def tree(root: Node) -> list[str]:
    lines, counts, numbers = [], readers(root), dict[Node, int]()
    stack = [(root, "", "")]
    while stack:
        node, lead, indent = stack.pop()
        if node in numbers:
            lines.append(f"{lead}the rows of [{numbers[node]}]")
            continue
        if counts[node] > 1:
            numbers[node] = len(numbers) + 1
        lines.append(f"{lead}{f'[{numbers[node]}] ' if node in numbers else ''}{node}")
        if len(node.inputs) == 1:
            stack.append((node.input, indent, indent))
        elif node.inputs:
            stack.append((node.inputs[-1], indent + "└─ ", indent + "   "))
            stack += [(own, indent + "├─ ", indent + "│  ") for own in node.inputs[-2::-1]]
    return lines
