"""A table and a drawing of a `Symbol` or a `Model`. Also known as `mxjax.viz`."""

from mxjax.visualization.plot import plot_network
from mxjax.visualization.summary import print_summary

__all__ = ["plot_network", "print_summary"]
