"""Tables of classes by name, one for each base class, as optimizers, metrics and initializers use."""

import json
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from mxjax._core.errors import suggestion
from mxjax.base import check

__all__ = ["get_registry", "get_register_func", "get_alias_func", "get_create_func"]

_REGISTRY: defaultdict[type, dict[str, type]] = defaultdict(dict)


def get_registry(base_class: type) -> dict[str, type]:
    """A copy of the table for `base_class`, from lower-case names to classes."""
    return dict(_REGISTRY[base_class])


def get_register_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """A decorator, `register(klass, name=None)`, that adds a subclass to the table."""
    table = _REGISTRY[base_class]

    def register(klass: type, name: str | None = None) -> type:
        """Make a class known by `name`, or else by its own name, in any case."""
        check(issubclass(klass, base_class), f"only a subclass of {base_class.__name__} can be registered")
        key = (name or klass.__name__).lower()
        if table.get(key, klass) is not klass:
            warnings.warn(
                f"the new {nickname} {klass.__module__}.{klass.__name__} is overriding "
                f"{table[key].__module__}.{table[key].__name__} under the name {key}",
                stacklevel=2,
            )
        table[key] = klass
        return klass

    return register


def get_alias_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """A function, `alias(*names)`, whose result is a decorator that registers a class under those names."""
    register = get_register_func(base_class, nickname)

    def alias(*aliases: str) -> Callable[[type], type]:
        """A decorator that makes a class known by each of these names."""

        def decorate(klass: type) -> type:
            for name in aliases:
                register(klass, name)
            return klass

        return decorate

    return alias


def get_create_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """A function that makes an instance of a registered class."""
    table = _REGISTRY[base_class]

    def create(*args: Any, **kwargs: Any) -> Any:
        """An instance, from a name and its arguments, from a dict or JSON that holds them, or as given."""
        wanted, *rest = args or [kwargs.pop(nickname, None)]
        if isinstance(wanted, str) and wanted.lower() in table:
            return table[wanted.lower()](*rest, **kwargs)
        if isinstance(wanted, str) and wanted.startswith(("[", "{")):
            wanted = json.loads(wanted)
        elif isinstance(wanted, str):
            check(False, f"no {nickname} is registered as {wanted!r}{suggestion(wanted.lower(), table)}")
        check(
            isinstance(wanted, base_class | dict | list),
            f"the {nickname} must be a name or an instance of {base_class.__name__}, not {wanted!r}",
        )
        check(not rest and not kwargs, f"this {nickname} is complete, and takes no further arguments")
        if isinstance(wanted, list):
            name, arguments = wanted
            return create(name, **arguments)
        return create(**wanted) if isinstance(wanted, dict) else wanted

    return create
