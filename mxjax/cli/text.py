"""Text for the terminal."""

from collections.abc import Sequence

from mxjax._core.errors import printable


def print_table(rows: Sequence[Sequence[str]], indent: str = "", right: Sequence[int] = ()) -> None:
    """Print aligned columns. Those in `right` are flush right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 60) for column in zip(*cells)]
    for row in cells:
        padded = (
            cell.rjust(w) if i in right else cell.ljust(w) for i, (cell, w) in enumerate(zip(row, widths))
        )
        print((indent + "  ".join(padded)).rstrip())
