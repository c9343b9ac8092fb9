"""Optimizer steps with a row-sparse gradient. A lazy step is the dense rule on that gradient's rows."""

from typing import Any

import jax

from mxjax._core.arrays import Array
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.sparse_forms import Dense, define, form
from mxjax._core.sparse.arrays import RowSparse, dense_of
from mxjax._core.sparse.indices import gather


def _stored_like(olds: list[Any], news: list[Array]) -> Any:
    """As in MXNet, a row-sparse weight or state stores every row once it has been updated."""
    results = [
        RowSparse._every_row(new) if isinstance(old, RowSparse) else new for old, new in zip(olds, news)
    ]
    return tuple(results) if len(results) > 1 else results[0]


@form(
    "sgd_update sgd_mom_update adam_update",
    "drd*:d rrr*:r",
    when=lambda s, _: s["lazy_update"],
    in_place=True,
)
@form("_sparse_adagrad_update _contrib_group_adagrad_update", "drd:d rrr:r", in_place=True)
@form("ftrl_update", "rrrr:r", in_place=True)
def on_gradient_rows(dense: Dense, settings: Settings, weight: Any, grad: RowSparse, *state: Any) -> Any:
    (rows,), olds = grad.positions, [weight, *state]
    wholes = [dense_of(x) for x in olds]
    weight_rows, *state_rows = (gather(x, rows) for x in wholes)
    news = jax.tree.leaves(dense(weight_rows, grad.values, *state_rows))
    # Without the barrier XLA may gather while it scatters, and then copies each array to be safe.
    news = jax.lax.optimization_barrier(news)
    return _stored_like(olds, [whole.at[rows].set(new, mode="drop") for whole, new in zip(wholes, news)])


def _on_every_row(dense: Dense, settings: Settings, weight: Any, grad: RowSparse, *state: Any) -> Any:
    return _stored_like([weight, *state], jax.tree.leaves(dense(*map(dense_of, (weight, grad, *state)))))


define("sgd_update sgd_mom_update adam_update", "dr[dr]*:d rr[dr]*:r", _on_every_row, in_place=True)
