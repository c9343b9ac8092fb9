"""The table and the chart of docs/performance.md."""

import itertools
import os
import platform
import re
import statistics
from importlib.metadata import version
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
TITLES = {
    "vision": "Image networks through `mxjax.load`",
    "text": "Text networks through `mxjax.load`, batch 1",
    "nd": "Single `nd` calls",
    "eager": "Eager overhead",
    "apply": "Training through `model.apply`",
    "gluon": "Hybridized Gluon training steps",
}
HEADER = """\
| Work | mxjax, ms | MXNet, ms | Speed-up | SciPy, ms | First call, s | Peak MB, mxjax / MXNet |
|---|--:|--:|--:|--:|--:|--:|"""


def line(row):
    ms = {
        library: f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
        for library, value in row["ms"].items()
    }
    memory = "{mxjax:.0f} / {mxnet:.0f}".format(**row["memory"])
    cells = row["name"], ms["mxjax"], ms["mxnet"], f"{row['ratio']:.2f}", ms.get("scipy", "")
    return "| " + " | ".join([*cells, f"{row['first']:.1f}", memory]) + " |"


def machine():
    import cpuinfo

    info = cpuinfo.get_cpu_info()
    vectors = next(
        (name for flag, name in (("avx512f", "AVX-512"), ("avx2", "AVX2")) if flag in info["flags"]), ""
    )
    return (
        f"{os.cpu_count()} cores of {info['brand_raw']} ({vectors or platform.machine()}), "
        f"{platform.system()}, Python {platform.python_version()}, JAX {version('jax')}, "
        "MXNet 1.9.1 with oneDNN."
    )


def chart(rows):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(8, 0.22 * len(rows) + 1), layout="constrained")
    colours = [f"C{list(TITLES).index(row['group'])}" for row in rows]
    labels = [f"{row['group']}: {row['name']}" for row in rows]
    axes.barh(labels, [row["ratio"] - 1 for row in rows], left=1, color=colours)
    axes.set(xscale="log", xlabel="MXNet's time over mxjax's", ylim=(len(rows) - 0.4, -0.6))
    axes.set_xticks(ticks := [0.5, 1, 2, 5, 10, 20], labels=map(str, ticks))
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=1)
    figure.savefig(PAGE.with_suffix(".png"), dpi=90)


def write(rows):
    lines = [machine(), "", HEADER]
    for group, own in itertools.groupby(rows, lambda row: row["group"]):
        own = list(own)
        mean = statistics.geometric_mean(row["ratio"] for row in own)
        lines += [f"| **{TITLES[group]}** | | | **{mean:.2f}** | | | |", *map(line, own)]
    table = "\n".join(lines)
    text = PAGE.read_text(encoding="utf-8")
    text = re.sub(r"(?s)(<!-- measured -->\n).*(<!-- end -->)", lambda m: f"{m[1]}{table}\n{m[2]}", text)
    PAGE.write_text(text, encoding="utf-8")
    chart(rows)
