"""`NumpyOp` and `NDArrayOp`, which came before `CustomOp`. Each instance runs as a custom operator."""

import itertools
from collections.abc import Sequence
from typing import Any

from mxjax import symbol
from mxjax.name import NameManager
from mxjax.ndarray import NDArray
from mxjax.operator.custom import CustomOp, CustomOpProp, register

_numbers = itertools.count()


class PythonOp:
    """An operator that describes and computes itself. Calling it on symbols gives a symbol."""

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.get_symbol(*args, **kwargs)

    def get_symbol(self, *args: Any, **kwargs: Any) -> Any:
        """Apply the operator to symbols, given by position or by the names of `list_arguments`."""
        raise NotImplementedError("inherit from NumpyOp or NDArrayOp, or override get_symbol")

    def forward(self, in_data: list[Any], out_data: list[Any]) -> None:
        """Write the outputs in place. By default it copies the first input."""
        out_data[0][:] = in_data[0]

    def backward(
        self, out_grad: list[Any], in_data: list[Any], out_data: list[Any], in_grad: list[Any]
    ) -> None:
        """Write the gradients in place. By default the first is all ones."""
        in_grad[0][:] = 1.0

    def infer_shape(self, in_shape: list[Any]) -> tuple[Sequence[Any], ...]:
        """The shapes of the inputs and outputs. By default the output is like the first input."""
        return in_shape, [in_shape[0]]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return ["output"]

    def list_arguments(self) -> list[str]:
        """The names of the inputs."""
        return ["data"]

    def need_top_grad(self) -> bool:
        """False for a loss, whose `backward` needs no head gradient."""
        return self.need_top_grad_


class NumpyOp(PythonOp):
    """A `PythonOp` whose `forward` and `backward` get NumPy arrays."""

    def get_symbol(self, *args: Any, **kwargs: Any) -> Any:
        return _apply(self, _OnNumpy(self), "_native", args, kwargs)


class NDArrayOp(PythonOp):
    """A `PythonOp` whose `forward` and `backward` get NDArrays."""

    def get_symbol(self, *args: Any, **kwargs: Any) -> Any:
        return _apply(self, _OnArrays(self), "_ndarray", args, kwargs)

    def declare_backward_dependency(
        self, out_grad: list[int], in_data: list[int], out_data: list[int]
    ) -> list[int]:
        """The arrays that `backward` reads. It is a hint about memory: `backward` always gets them all."""
        return [*(out_grad if self.need_top_grad() else ()), *in_data, *out_data]


class _OnArrays(CustomOp):
    def __init__(self, op: PythonOp) -> None:
        self.op = op

    def _call(self, method: Any, written: str, **arrays: list[NDArray]) -> None:
        method(**arrays)

    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        self._call(self.op.forward, "out_data", in_data=in_data, out_data=out_data)

    def backward(self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any) -> None:
        self._call(
            self.op.backward,
            "in_grad",
            out_grad=out_grad,
            in_data=in_data,
            out_data=out_data,
            in_grad=in_grad,
        )


class _OnNumpy(_OnArrays):
    def _call(self, method: Any, written: str, **arrays: list[NDArray]) -> None:
        copies = {name: [x.asnumpy() for x in group] for name, group in arrays.items()}
        method(**copies)
        for array, copy in zip(arrays[written], copies[written]):
            array[:] = copy


def _apply(
    op: PythonOp, computation: CustomOp, hint: str, args: Sequence[Any], kwargs: dict[str, Any]
) -> Any:
    class Description(CustomOpProp):
        def __init__(self) -> None:
            super().__init__(op.need_top_grad())

        def list_arguments(self) -> list[str]:
            return op.list_arguments()

        def list_outputs(self) -> list[str]:
            return op.list_outputs()

        def infer_shape(self, in_shape: list[Any]) -> tuple[Sequence[Any], ...]:
            return op.infer_shape(in_shape)

        def create_operator(self, ctx: Any, in_shapes: Any, in_dtypes: Any) -> CustomOp:
            return computation

    op_type = f"{type(op).__name__}#{next(_numbers)}"
    register(op_type)(Description)
    name = NameManager.current.get(kwargs.pop("name", None), hint)
    return symbol.Custom(*args, op_type=op_type, name=name, **kwargs)
