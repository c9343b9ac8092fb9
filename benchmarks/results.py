"""The recorded results: a file for each minor version of JAX, and further ones for the GPU."""

import json
from importlib.metadata import version
from pathlib import Path

from measure import Row

FOLDER = Path(__file__).with_name("results")
Rows = dict[tuple[str, str], Row]
"""By group and name."""


def read(file: Path) -> Rows:
    return {(row["group"], row["name"]): row for row in json.loads(file.read_text(encoding="utf-8"))}


def recorded(device: str) -> dict[str, Rows]:
    """By version of JAX, the newest first."""
    files = {file.stem.rpartition("-")[2]: file for file in FOLDER.glob(f"{device}-jax-*.json")}
    return {x: read(files[x]) for x in sorted(files, key=lambda x: [*map(int, x.split("."))], reverse=True)}


def record(row: Row, device: str) -> None:
    """Add or replace one row."""
    file = FOLDER / f"{device}-jax-{'.'.join(version('jax').split('.')[:2])}.json"
    rows = read(file) if file.exists() else {}
    rows[row["group"], row["name"]] = json.loads(
        json.dumps(row), parse_float=lambda x: float(f"{float(x):.4g}")
    )
    FOLDER.mkdir(exist_ok=True)
    file.write_text("[\n" + ",\n".join(map(json.dumps, rows.values())) + "\n]\n", encoding="utf-8")
