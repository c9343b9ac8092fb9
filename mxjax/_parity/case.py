"""Operator calls whose answers are recorded from MXNet."""

import importlib
import pkgutil
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Draw:
    """An input drawn evenly from [low, high), seeded by the case."""

    shape: tuple[int, ...]
    low: float
    high: float
    dtype: str
    whole: bool


def real(*shape: int, low: float = -2.0, high: float = 2.0, dtype: str = "float32") -> Draw:
    return Draw(shape, low, high, dtype, whole=False)


def positive(*shape: int, dtype: str = "float32") -> Draw:
    return real(*shape, low=0.5, high=2.0, dtype=dtype)


def whole(*shape: int, low: int = 0, high: int = 10, dtype: str = "float32") -> Draw:
    return Draw(shape, low, high, dtype, whole=True)


@dataclass(frozen=True)
class Case:
    """One call. An input is a `Draw`, a NumPy array, or a nested list that becomes float32."""

    op: str
    inputs: Sequence[Any]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    wrt: tuple[int, ...] = ()
    """The positions of the inputs whose gradients are compared."""
    train: bool = False
    derivative: bool = True
    """False where MXNet's gradient is no derivative, or the inputs sit on a kink."""
    formula: Callable[..., Any] | None = None
    """NumPy inputs -> outputs and new state, as documented, where MXNet's CPU build has no answer."""
    out: tuple[int, ...] = ()
    """The positions of inputs whose copies are passed as `out`, for operators that need one in MXNet."""
    state: tuple[int, ...] = ()
    """The positions of the inputs whose new values `formula` gives after the outputs."""

    @property
    def numpy_mode(self) -> bool:
        """Whether it runs with NumPy's shapes: 0-d and empty arrays are what they seem."""
        return self.op.startswith(("_np_", "_npi_", "_npx_"))

    @property
    def id(self) -> str:
        inputs = [
            x if isinstance(x, Draw) else (np.asarray(x).tolist(), str(_array(x).dtype)) for x in self.inputs
        ]
        text = repr((inputs, sorted(self.attrs.items()), tuple(self.wrt), self.train))
        return f"{self.op}-{zlib.crc32(text.encode()):08x}"

    def arrays(self) -> list[np.ndarray]:
        random = np.random.RandomState(zlib.crc32(self.id.encode()))
        return [_draw(random, x) if isinstance(x, Draw) else _array(x) for x in self.inputs]


def _array(value: Any) -> np.ndarray:
    return value if isinstance(value, np.ndarray) else np.array(value, "float32")


def _draw(random: np.random.RandomState, draw: Draw) -> np.ndarray:
    sample: Any = random.randint if draw.whole else random.uniform
    return np.asarray(sample(draw.low, draw.high, draw.shape)).astype(draw.dtype)


def head_gradient(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    return (np.sin(np.arange(1, np.prod(shape, dtype=int) + 1)) + 0.5).astype(dtype).reshape(shape)


def families() -> dict[str, list[Case]]:
    """The `CASES` of each module under `cases/`."""
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent / "cases")])]
    return {name: importlib.import_module(f"mxjax._parity.cases.{name}").CASES for name in names}
