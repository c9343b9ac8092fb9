"""The base of the iterators that read files, and the way that they take their options."""

import functools
import inspect
import typing
import warnings
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.errors import require, suggestion
from mxjax._core.formats.files import PathLike
from mxjax._core.operator.attributes import Attribute
from mxjax.io.batches import DataBatch, DataDesc, DataIter
from mxjax.ndarray import NDArray

__all__ = ["MXDataIter"]

Function = TypeVar("Function", bound=Callable[..., Any])


def take_options(function: Callable[..., Any], given: dict[str, Any], owner: str) -> dict[str, Any]:
    """Remove from `given` the keyword-only arguments of `function`, and parse them as attributes are."""
    hints, taken = typing.get_type_hints(function), {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            continue
        require(name in given or parameter.default is not parameter.empty, f"{owner} needs {name}")
        if name in given:
            value = given.pop(name)
            as_given = hints[name] == PathLike or value is parameter.default
            taken[name] = (
                value if as_given else Attribute.from_annotation(name, hints[name], None).parse(value)
            )
    return taken


def with_options(init: Function) -> Function:
    """Let a constructor's options be given as MXNet allows: `shuffle=1`, `data_shape="(3, 8, 8)"`."""

    @functools.wraps(init)
    def parsed(self: Any, **given: Any) -> None:
        init(self, **take_options(init, given, type(self).__name__), **given)

    return typing.cast(Function, parsed)


def part_of(count: int, num_parts: int, part_index: int) -> np.ndarray:
    """The positions in one of `num_parts` nearly equal runs."""
    require(0 <= part_index < num_parts, f"part_index is {part_index}, but num_parts is {num_parts}")
    return np.arange(-(-count * part_index // num_parts), -(-count * (part_index + 1) // num_parts))


def require_shape(name: str, shape: Shape) -> None:
    require(shape and min(shape) > 0, f"{name} must have positive lengths, not {shape}")


class MXDataIter(DataIter):
    """The base of the iterators that read files, such as `CSVIter`. A batch has one data and one label array.

    Options are keywords, and may be text, as in `data_shape="(3, 8, 8)"`. An unknown one warns. Call `reset`
    between epochs. A short last batch is always filled up, and its `pad` says by how many examples.

    Args:
        batch_size: The number of examples in a batch.
        round_batch: Fill it from the next epoch, which then goes on after those examples. Otherwise it is
            filled from the batch before.
        data_name: The data's name in `provide_data`, which must be that of the symbol's input.
        label_name: The same for the labels.
        prefetch_buffer: A hint that changes nothing.
        ctx: Another such hint: batches are on the CPU.
    """

    @with_options
    def __init__(
        self,
        *,
        batch_size: int,
        round_batch: bool = True,
        data_name: str = "data",
        label_name: str = "softmax_label",
        prefetch_buffer: int = 4,
        ctx: Literal["cpu", "gpu", "cpu_pinned"] = "gpu",
        **unknown: Any,
    ) -> None:
        super().__init__(batch_size)
        require(batch_size > 0, f"batch_size must be positive, not {batch_size}")
        for name in unknown:  # MXNet passes over them, and old scripts have many
            hint = suggestion(name, inspect.signature(type(self)).parameters)
            warnings.warn(f"{type(self).__name__} has no option {name}, so it is unused{hint}", stacklevel=5)
        self._round_batch, self._names = round_batch, (data_name, label_name)

    def _order(self) -> np.ndarray:
        """The examples of a new epoch."""
        raise NotImplementedError

    def _load(self, step: int) -> tuple[NDArray, NDArray, np.ndarray]:
        """The data, labels and ids of the examples `self._plan[step]`."""
        raise NotImplementedError

    def _start(self) -> None:
        """Plan the first epoch, and learn the shapes from its first batch."""
        self._rest: np.ndarray | None = None
        self.reset()
        self._batch = self._load(0)
        self.provide_data, self.provide_label = (
            [DataDesc(name, array.shape, array.dtype)] for name, array in zip(self._names, self._batch[:2])
        )

    def reset(self) -> None:
        resumes = self._rest is not None and len(self._rest) and self._done == len(self._plan)
        order = typing.cast(np.ndarray, self._rest) if resumes else self._order()
        require(len(order), f"{type(self).__name__} has no examples for a batch")
        self._pad, self._rest = -len(order) % self.batch_size, None
        if self._pad and self._round_batch:
            following = self._order()
            fill, self._rest = np.resize(following, self._pad), following[self._pad % len(following) :]
        else:
            fill = np.resize(order[-self.batch_size :], self._pad)
        self._plan: np.ndarray = np.concatenate([order, fill]).reshape(-1, self.batch_size)
        self._done: int = 0

    def iter_next(self) -> bool:
        if self._done == len(self._plan):
            return False
        self._done += 1
        self._batch = self._load(self._done - 1)
        return True

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        return DataBatch([self.getdata()], [self.getlabel()], self.getpad(), self.getindex())

    def getdata(self) -> NDArray:
        return self._batch[0]

    def getlabel(self) -> NDArray:
        return self._batch[1]

    def getindex(self) -> np.ndarray:
        return self._batch[2].astype("uint64")

    def getpad(self) -> int:
        return self._pad if self._done == len(self._plan) else 0
