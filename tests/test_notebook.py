"""In a real kernel."""

import nbformat
from nbclient import NotebookClient

CELLS = [
    "import importlib, time, raymr, helper\nsession = raymr.connect(workers=1)\nsession",
    "data = raymr.from_items([1]).apply(helper.change)\ndata",
    "data.collect(), data.stats.workers",
    "open('helper.py', 'w').write('def change(n): return n + 1000')\nimportlib.reload(helper)\n"
    "raymr.from_items([1]).apply(helper.change).collect()",
    "session.close()\nimport ray\nray.is_initialized()",
]


def test_a_session_holds_across_cells_and_runs_reloaded_code(save, tmp_path):
    save("import time\ndef change(n):\n    time.sleep(1.5)\n    return -n\n", "helper.py")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    bars = []

    class Client(NotebookClient):
        def process_message(self, message, *others):
            bars.append(message["content"].get("data", {}).get("text/plain", ""))
            return super().process_message(message, *others)

    Client(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [cell.outputs[-1].data["text/plain"] for cell in notebook.cells]
    assert shown[0] == "Session(workers=1)"
    assert shown[1].splitlines()[:2] == ["raymr.Dataset", "  apply change"]
    assert shown[2:] == ["([-1], 1)", "[1001]", "False"]
    assert any("%|" in bar and "apply change" in bar for bar in bars)
    assert "%|" not in str(notebook)
