"""A plan as text: a tree with its last step on top."""

from raymr.io.source import describe_readers
from raymr.plan.node import Node, count_readers, walk
from raymr.plan.sources import Reading


def explain(root: Node) -> str:
    """How each file will be read, then the tree. A step's only input stands right below it."""
    scans = [node for node in walk(root) if isinstance(node, Reading)]
    files = dict.fromkeys(line for scan in scans for line in describe_readers(scan.readers))
    return "\n".join([*files, *tree(root)])


def tree(root: Node) -> list[str]:
    """A node with several readers is shown once, with a number by which the others name it."""
    lines = []
    counts = count_readers(root)
    numbers: dict[Node, int] = {}
    stack = [(root, "", "")]
    while stack:
        node, lead, indent = stack.pop()
        if node in numbers:
            lines.append(f"{lead}the rows of [{numbers[node]}]")
            continue
        if counts[node] > 1:
            numbers[node] = len(numbers) + 1
            lead += f"[{numbers[node]}] "
        last, *earlier = reversed(node.lines)
        lines += [lead + last, *(indent + line for line in earlier)]
        if len(node.inputs) == 1:
            stack.append((node.input, indent, indent))
        elif node.inputs:
            stack.append((node.inputs[-1], indent + "└─ ", indent + "   "))
            stack += [(source, indent + "├─ ", indent + "│  ") for source in node.inputs[-2::-1]]
    return lines
