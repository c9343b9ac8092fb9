"""The chart of speed-ups."""

from pathlib import Path

from measure import Row
from results import Rows


def draw(groups: dict[str, list[Row]], newest: str, older: dict[str, Rows], file: Path) -> None:
    """A bar for each job on the newest JAX, under its group's title, and a mark for each older JAX."""
    from matplotlib.figure import Figure

    labels, rows = [], {}
    for title, own in groups.items():
        rows |= dict(enumerate(own, len(labels) + 1))
        labels += [title.replace("`", ""), *(row["name"] for row in own)]
    figure = Figure(figsize=(9, 0.21 * len(labels) + 1.2), layout="constrained")
    axes = figure.subplots()
    ratios = [row["speed-up"]["mxnet"] for row in rows.values()]
    axes.barh(list(rows), [ratio - 1 for ratio in ratios], left=1, label=f"JAX {newest}")
    for i, (version, others) in enumerate(older.items(), 1):
        found = {y: others.get((row["group"], row["name"])) for y, row in rows.items()}
        marks = {y: row["speed-up"]["mxnet"] for y, row in found.items() if row}
        axes.plot(list(marks.values()), list(marks), "d", color=f"C{i}", markersize=5, label=f"JAX {version}")
        ratios += marks.values()
    axes.set(xscale="log", xlabel="Speed-up: MXNet's time over mxjax's", axisbelow=True)
    axes.set_xticks(ticks := [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100], labels=map(str, ticks))
    axes.set_yticks(range(len(labels)), labels, fontsize=9)
    for y, label in enumerate(axes.get_yticklabels()):
        label.set_fontweight("normal" if y in rows else "bold")
    axes.set(xlim=(min(0.5, *ratios) / 1.15, max(2, *ratios) * 1.15), ylim=(len(labels) - 0.3, -0.7))
    axes.minorticks_off()
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="0.88")
    axes.axvline(1, color="black", linewidth=1)
    figure.legend(loc="outside upper right", ncols=1 + len(older), frameon=False)
    figure.savefig(file, dpi=90)
