"""Execute the notebooks, each in an empty folder. Any error in a cell fails the run.

python tools/run_notebooks.py [--write] [NOTEBOOK ...]    # needs the `notebooks` extra
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parent.parent
CELL_SECONDS = 600


def run(path: Path, write: bool) -> None:
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, timeout=CELL_SECONDS, record_timing=False, coalesce_streams=True)
        client.execute(cwd=folder)
    if write:
        # Warnings name local files, which do not belong in a committed notebook.
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        if warned := [output.text for output in outputs if output.get("name") == "stderr"]:
            sys.exit(f"{path.name} was not written, because it warns:\n{''.join(warned)}")
        nbformat.write(notebook, path)


def main() -> None:
    parser = argparse.ArgumentParser(description="Execute the notebooks.")
    parser.add_argument("notebooks", nargs="*", type=Path, help="the default is all in notebooks/")
    parser.add_argument("--write", action="store_true", help="store the new outputs in the notebooks")
    arguments = parser.parse_args()
    for path in arguments.notebooks or sorted(ROOT.glob("notebooks/*.ipynb")):
        start = time.perf_counter()
        run(path, arguments.write)
        print(f"{path.name}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
