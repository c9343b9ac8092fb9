"""Run the Python examples of the README and the docs: `python tools/run_docs.py [PAGE ...]`.

A page's blocks run as one script, in an empty folder. A block that opens with "python no-run" is left out.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def passes(page, blocks):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "example.py").write_text("\n".join(blocks), encoding="utf-8")
        done = subprocess.run([sys.executable, "example.py"], cwd=folder, capture_output=True, text=True)
    print(f"FAIL {page.name}\n{done.stderr}" if done.returncode else f"ok   {page.name}", flush=True)
    return not done.returncode


def main(pages):
    examples = {
        page: re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8")) for page in pages
    }
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda pair: passes(*pair), [pair for pair in examples.items() if pair[1]]))
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main([*map(Path, sys.argv[1:])] or sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])))
