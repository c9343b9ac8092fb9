"""NumPy forms of the lazy optimizer steps: the dense definition, interpreted on the gradient's rows."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from mxjax._core.arrays import Shape, x64_scope
from mxjax._core.interpreter import Interpreter
from mxjax._core.numpy_forms.common import Result, floats
from mxjax._core.numpy_forms.registry import RowUpdate, numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import OPERATORS, Operator
from mxjax._core.operator.sparse_forms import FORMS
from mxjax._core.sparse.arrays import RowSparse, dense_of
from mxjax._core.sparse.host import rows_of
from mxjax.ops.sparse.updates import on_gradient_rows


@functools.cache
def _interpreter(operator: Operator) -> Interpreter:
    return Interpreter(lambda scalars, *rows: jax.tree.leaves(operator.function(*rows, **scalars)))


@functools.lru_cache(maxsize=4096)
def _rule(operator: Operator, names: tuple[str, ...], dtype: np.dtype, *shapes: Shape) -> Callable[..., Any]:
    examples = [np.empty(shape, dtype) for shape in shapes]
    with x64_scope(dtype):
        rule = _interpreter(operator).specialize(dict.fromkeys(names, 0.0), examples)
    assert rule, "an update is arithmetic, all of which the interpreter has"
    return rule


def _lazy(operator: Operator, weight: Any, grad: RowSparse, *state: Any, **settings: Any) -> Result:
    settings.pop("lazy_update", None)
    data, rows = grad._unpadded()
    olds = [_with_every_row(x) for x in (weight, *state)]
    weight_rows, *state_rows = [rows_of(x, rows) for x in olds]
    given = weight_rows, data, *state_rows
    news = _rule(operator, tuple(settings), data.dtype, *[x.shape for x in given])(settings, *given)
    updates = [RowUpdate(old, rows, new) for old, new in zip(olds, news)]
    return [x if x.base is own else x.applied(True) for x, own in zip(updates, (weight, *state))], None


def _with_every_row(array: Any) -> Any:
    """As in MXNet, a row-sparse weight or state stores every row once it has been updated."""
    lacks_rows = isinstance(array, RowSparse) and array._pattern
    return RowSparse._every_row(dense_of(array)) if lacks_rows else array


def _is_lazy(operator: Operator, settings: Settings, inputs: Sequence[Any]) -> bool:
    form = operator.choose_storage(inputs, settings).form
    return bool(form and form.run is on_gradient_rows and floats(settings, inputs))


for _name, _forms in FORMS.items():
    if any(form.run is on_gradient_rows for form in _forms):
        _operator = OPERATORS[_name]
        _when = functools.partial(_is_lazy, _operator)
        numpy_form(_operator, storage=".r.*", when=_when)(functools.partial(_lazy, _operator))
