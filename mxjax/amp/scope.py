"""Mixed precision for code written with `mxjax.ops`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mxjax._core import scopes
from mxjax._core.arrays import Array
from mxjax._core.errors import MXNetError
from mxjax._core.graph.nodes import Node
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import Operator
from mxjax.amp.policy import NARROW, Policy, decide, half_dtype, input_dtypes, policy_or_default
from mxjax.amp.symbols import with_casts
from mxjax.ops.casts import amp_cast

__all__ = ["autocast"]


@dataclass(frozen=True)
class Casts:
    """A policy at one dtype. It compares by value, so that equal scopes share compiled code."""

    policy: Policy
    low: str

    def __call__(self, operator: Operator, settings: Settings, inputs: Sequence[Any]) -> Sequence[Any]:
        sparse = [not isinstance(x, Array) for x in inputs]
        wanted = self.dtypes(operator, settings, [x.dtype.name for x in inputs], sparse)
        return [x if x.dtype.name == dtype else x.astype(dtype) for x, dtype in zip(inputs, wanted)]

    def of_node(self, node: Node) -> Node:
        """A new node of a symbol, on cast inputs."""
        return with_casts(node, self.policy, self.low)

    def may_change(self, operator: Operator, given: Sequence[str]) -> bool:
        """A quick test, before the attributes are parsed."""
        is_low = self.policy.kind(operator.name) == "low"
        return operator is not amp_cast.operator and (is_low or any(x in NARROW for x in given))  # type: ignore[attr-defined]

    def dtypes(
        self, operator: Operator, settings: Settings, given: Sequence[str], sparse: Sequence[bool]
    ) -> Sequence[str]:
        """The dtypes that the inputs of a call should have. Beside a float32 sparse array, all is float32."""
        if any(sparse):
            kept = [dtype for dtype, is_sparse in zip(given, sparse) if is_sparse]
            unchanged = self.policy.kind(operator.name) == "unchanged" or any(x in NARROW for x in kept)
            return input_dtypes("unchanged" if unchanged else "float32", (), given, self.low)
        try:
            names = operator.given_inputs(settings, len(given))
        except MXNetError:  # the call itself reports it, with more detail
            return given
        return input_dtypes(*decide(self.policy, self.low, operator, settings, names), given, self.low)


@contextmanager
def autocast(dtype: Any, *, policy: Policy | None = None) -> Iterator[None]:
    """Cast the inputs of each `mxjax.ops` call by the policy. Use it in a `with`, or as a decorator.

    `dtype` is float16 or bfloat16, or None to turn casting off within an outer scope. Results have
    the dtype that their operator ran in. `jax.numpy` and a `Model` are not affected.
    """
    with scopes.input_casts(None if dtype is None else Casts(policy_or_default(policy), half_dtype(dtype))):
        yield
