"""The error that mxjax raises for bad input, and the wording of its messages."""

import difflib
import importlib
import unicodedata
import warnings
from collections.abc import Collection, Iterable
from types import ModuleType


class MXNetError(RuntimeError):
    """A bad file, graph or call. The message names the place and the cause."""

    __module__ = "mxjax.base"

    def __str__(self) -> str:
        """Messages quote names from files, and end on a terminal."""
        return printable(super().__str__(), keep="\n\t")


def require(condition: object, message: str) -> None:
    """Raise `MXNetError` with `message` unless `condition` holds."""
    if not condition:
        raise MXNetError(message)


def listed(names: Iterable[str], limit: int = 8) -> str:
    """Some names for a message, cut short if they are many."""
    every = list(names)
    more = f" and {len(every) - limit} more" if len(every) > limit else ""
    return printable(", ".join(every[:limit])) + more


def printable(text: str, keep: str = "") -> str:
    """`text` with control characters spelled out, so that a name from a file cannot drive the terminal."""
    if text.isprintable():
        return text
    keep += "\u200c\u200d"  # the joiners are part of the spelling of Persian and of emoji
    return "".join(
        c if c.isprintable() or c in keep or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text
    )


def suggestion(name: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the close ones, if there are any."""
    close = difflib.get_close_matches(str(name), list(known))
    return f"; did you mean {printable(' or '.join(close))}?" if close else ""


def warn_of_unknown(what: str, given: Iterable[str], known: Collection[str], stacklevel: int) -> None:
    """Warn of names that match nothing, where MXNet lets them pass and programs rely on that."""
    if unknown := [str(name) for name in given if name not in known]:
        message = f"{what} has names that match nothing, and are unused: {listed(unknown)}"
        warnings.warn(message + suggestion(unknown[0], known), stacklevel=stacklevel + 1)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        is_absent = isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}.")
        need = module if is_absent else f"{module}, which is installed but does not import ({error})"
        raise MissingExtraError(
            f'this needs {need}: run  pip install ".[{extra}]"  in the mxjax checkout'
        ) from error


class MissingExtraError(MXNetError, ImportError):
    """An optional dependency is not installed, or does not import."""
