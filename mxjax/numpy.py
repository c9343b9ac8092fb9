"""The place of `mx.np`, which mxjax lacks. It can be imported and probed, but using it raises."""

from typing import Any, NoReturn

from mxjax._core.errors import MXNetError

__all__ = ["ndarray"]


class MissingNumpyError(MXNetError, AttributeError):
    """A name of `mx.np` or `mx.npx` was used. To `hasattr` it is simply absent."""

    def __init__(self, name: str) -> None:
        super().__init__(f"mxjax lacks MXNet's NumPy interface, and so {name}; use mx.nd or jax.numpy")


class ndarray:
    """Libraries test for this class. No array is of it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise MissingNumpyError("mx.np.ndarray")


def __getattr__(name: str) -> NoReturn:
    raise MissingNumpyError(f"mx.np.{name}")
