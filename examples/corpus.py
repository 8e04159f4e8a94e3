"""The modules that Python files import most: python examples/corpus.py 'raymr/**/*.py'"""

import ast
import sys
from operator import itemgetter

import raymr


def imported_modules(file):
    names = set()
    for node in ast.walk(ast.parse(file.content, file.path)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.add(node.module)
    return sorted({name.partition(".")[0] for name in names})


def most_imported(pattern, failures="failed.jsonl"):
    """A few files may not parse. They are listed in `failures`, and the run goes on."""
    files = raymr.read_files(pattern, binary=True)  # the parser knows each file's encoding
    modules = files.map(imported_modules, max_errors=100, errors=failures)
    return modules.count_by().top(10, key=itemgetter(1))


if __name__ == "__main__":
    most_imported(*sys.argv[1:]).show()
