"""Put the recorded results in docs/performance.md. `run.py --write` does this, and so does this script."""

import collections
import re
import statistics
from collections.abc import Iterable
from pathlib import Path

import chart
import cold
import jobs
import results
from measure import Row
from results import Rows

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
TITLES = {
    "vision": "Image networks through `mxjax.load`",
    "text": "Text networks through `mxjax.load`, batch 1",
    "bfloat16": "bfloat16 through `amp.convert`, MXNet in float32",
    "nd": "Single `nd` calls",
    "eager": "Eager overhead",
    "apply": "Training through `model.apply`",
    "gluon": "Hybridized Gluon training steps",
    "memory": "Large training graphs, for their memory and first call",
}
LIBRARIES = {
    "mxjax": "mxjax",
    "mxnet": "MXNet",
    "other": "the other checkout",
    "onnxruntime": "ONNX Runtime",
    "scipy": "SciPy",
    "flax": "Flax",
    "torch": "PyTorch",
    "torch.compile": "`torch.compile`",
}


def figure(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 0.1 else 3}f}"


def times(row: Row, without: Iterable[str] = ()) -> str:
    return ", ".join(f"{LIBRARIES[x]} {figure(ms)}" for x, ms in row["ms"].items() if x not in without)


def progress(row: Row) -> str:
    """A row as it is shown during a run."""
    if "seconds" in row:
        return "\n".join(f"{label}: {seconds:.2f} s" for label, seconds in row["seconds"].items())
    ratios = " / ".join(f"{ratio:.2f}" for ratio in row["speed-up"].values())
    if row["group"] == "cold":
        return f"{row['name']}: {times(row)} ms; speed-up {ratios}"
    first = " / ".join(f"{row[x]:.1f}" for x in ("first", "other's first") if x in row)
    memory = " / ".join(f"{megabytes:.0f}" for megabytes in row["memory"].values())
    return (
        f"{row['name']}: {times(row)} ms; speed-up {ratios or '-'}; first call {first} s; "
        f"peak {memory} MB; outputs within {max(row['error'].values()):.1e}"
    )


def table(header: list[str], lines: list[list[str]]) -> str:
    """Nothing, if there are no lines."""
    rule = ["---", *["--:"] * (len(header) - 1)]
    padded = [cells + [""] * (len(header) - len(cells)) for cells in (header, rule, *lines)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded) if lines else ""


def members(rows: Rows, group: str) -> list[Row]:
    return [rows[group, name] for name in jobs.GROUPS[group] if (group, name) in rows]


def speed_up(row: Row | None) -> str:
    return f"{row['speed-up']['mxnet']:.2f}" if row else ""


def setup(rows: Rows) -> str:
    """Hardware and versions. Rows that were measured on others than most rows are named."""
    names = collections.defaultdict(list)
    for (_, name), row in rows.items():
        names[row["machine"]].append(name)
    usual, *others = sorted(names, key=lambda machine: -len(names[machine]))
    versions = {pair: None for row in rows.values() for pair in row.get("versions", {}).items()}
    libraries = [f"{LIBRARIES[x]} {number}{' with oneDNN' * (x == 'mxnet')}" for x, number in versions]
    exceptions = [f" Measured on {machine}: {'; '.join(names[machine])}." for machine in others]
    return ", ".join([usual, *libraries]) + "." + "".join(exceptions)


def summary(recorded: dict[str, Rows]) -> str:
    def cells(rows: Rows, group: str) -> list[str]:
        ratios, count = [row["speed-up"]["mxnet"] for row in members(rows, group)], len(jobs.GROUPS[group])
        part = f" ({len(ratios)} of {count} jobs)" if len(ratios) < count else ""
        return (
            [f"{statistics.geometric_mean(ratios):.2f}{part}", f"{min(ratios):.2f}"] if ratios else ["", ""]
        )

    header = [title for x in recorded for title in (f"Geometric mean, JAX {x}", "Worst case")]
    lines = [
        [title, *(cell for rows in recorded.values() for cell in cells(rows, group))]
        for group, title in TITLES.items()
        if group != "memory"
    ]
    return table(["Speed-up over MXNet, once warm", *header], [line for line in lines if any(line[1:])])


def comparison(rows: Rows, older: dict[str, Rows]) -> str:
    def line(row: Row) -> list[str]:
        return [
            row["name"],
            figure(row["ms"]["mxjax"]),
            figure(row["ms"]["mxnet"]),
            speed_up(row),
            *(speed_up(other.get((row["group"], row["name"]))) for other in older.values()),
            times(row, without=("mxjax", "mxnet")),
            f"{row['first']:.1f}",
            "{mxjax:.0f} / {mxnet:.0f}".format(**row["memory"]),
        ]

    lines = []
    for group, title in TITLES.items():
        if own := members(rows, group):
            lines += [[f"**{title}**"], *map(line, own)]
    header = ["Work", "mxjax, ms", "MXNet, ms", "Speed-up", *(f"On JAX {x}" for x in older)]
    return table([*header, "Others, ms", "First call, s", "Peak MB, mxjax / MXNet"], lines)


def cold_starts(recorded: dict[str, Rows]) -> str:
    (_, newest), *older = recorded.items()
    lines = [
        [
            name,
            *(f"{row['ms'][x] / 1e3:.1f}" for x in ("mxjax", "mxnet")),
            *(speed_up(rows.get(("cold", name))) for rows in recorded.values()),
        ]
        for name in cold.JOBS
        if (row := newest.get(("cold", name)))
    ]
    header = ["Whole program, from a cold start", "mxjax, s", "MXNet, s", "Speed-up"]
    return table([*header, *(f"On JAX {x}" for x, _ in older)], lines)


def scaling(rows: Rows) -> str:
    lines = []
    for name in jobs.SCALED:
        small, large = (rows.get(("scaling", f"{name}, {factor}x")) for factor in jobs.FACTORS)
        if small and large:
            cells = [name]
            for measure, show in (("ms", figure), ("memory", "{:.0f}".format)):
                cells += [
                    f"{show(small[measure][x])} → {show(large[measure][x])}" for x in ("mxjax", "mxnet")
                ]
            lines.append(cells)
    header = ["Work → ten times as much", "mxjax, ms", "MXNet, ms", "mxjax, MB added", "MXNet, MB added"]
    return table(header, lines)


def startup(recorded: dict[str, Rows]) -> str:
    columns = [
        {label: f"{x:.2f}" for row in rows.values() for label, x in row.get("seconds", {}).items()}
        for rows in recorded.values()
    ]
    lines = [[label, *(column.get(label, "") for column in columns)] for label in columns[0]]
    return table(["Start-up", *(f"JAX {x}, s" for x in recorded)], lines)


def on_gpu(rows: Rows) -> str:
    libraries = "mxjax", "flax", "torch", "torch.compile"
    lines = [
        [
            row["name"],
            *(figure(row["ms"][x]) if x in row["ms"] else "" for x in libraries),
            f"{row['first']:.1f}",
        ]
        for row in members(rows, "gpu")
    ]
    return table(
        ["On the GPU, batch 32", *(f"{LIBRARIES[x]}, ms" for x in libraries), "First call, s"], lines
    )


def write() -> None:
    parts = []
    if recorded := results.recorded("cpu"):
        older = dict(recorded)
        newest = older.pop(next(iter(older)))
        parts += [setup(newest), *(f"For JAX {x}: {setup(rows)}" for x, rows in older.items())]
        parts += [
            cold_starts(recorded),
            summary(recorded),
            comparison(newest, older),
            scaling(newest),
            startup(recorded),
        ]
        if groups := {title: own for group, title in TITLES.items() if (own := members(newest, group))}:
            chart.draw(groups, next(iter(recorded)), older, PAGE.with_suffix(".png"))
    if rows := next(iter(results.recorded("gpu").values()), None):
        parts += [setup(rows), on_gpu(rows)]
    if not parts:
        raise SystemExit(f"{results.FOLDER} holds no results")
    measured = "\n\n".join(filter(None, parts))
    text, count = re.subn(
        r"(?s)(<!-- measured -->\n).*(<!-- end -->)",
        lambda match: f"{match[1]}{measured}\n{match[2]}",
        PAGE.read_text(encoding="utf-8"),
    )
    if not count:
        raise SystemExit(f"{PAGE} lacks the markers <!-- measured --> and <!-- end -->")
    PAGE.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write()
