"""Initializers, which fill new parameters.

Random values follow `mx.random.seed`. They are drawn on the host, as each new shape would compile.
"""

import json
import logging
import re
import warnings
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any, Self

import numpy as np

from mxjax import ndarray as nd
from mxjax import registry
from mxjax._core import initializers as recipes
from mxjax._core.eager.seeds import next_generator
from mxjax._core.errors import printable
from mxjax._core.formats.files import PathLike
from mxjax._core.frontend.modes import as_classic
from mxjax._core.packed_rnn import PackedRNN
from mxjax.base import BadTypeError, BadValueError, FailedCheckError, check, check_type
from mxjax.ndarray import NDArray
from mxjax.ndarray.utils import load_to_cpu

__all__ = [
    "InitDesc",
    "Initializer",
    "Load",
    "Mixed",
    "Zero",
    "One",
    "Constant",
    "Uniform",
    "Normal",
    "Orthogonal",
    "Xavier",
    "MSRAPrelu",
    "Bilinear",
    "LSTMBias",
    "FusedRNN",
    "register",
    "alias",
    "create",
]

_METHOD_BY_ENDING = {
    "weight": "_init_weight",
    "bias": "_init_bias",
    "gamma": "_init_gamma",
    "beta": "_init_beta",
    "min": "_init_zero",
    "max": "_init_one",
    "weight_quantize": "_init_quantized_weight",
    "bias_quantize": "_init_quantized_bias",
}
_LEGACY_METHOD_BY_PATTERN = {
    "upsampling.*": "_init_bilinear",
    "stn_loc.*weight": "_init_zero",
    "stn_loc.*bias": "_init_loc_bias",
    ".*moving_var": "_init_one",
    ".*moving_(mean|inv_var|avg)": "_init_zero",
}


class _HostWeight:
    """An NDArray as the recipes see it."""

    def __init__(self, name: str, arr: NDArray) -> None:
        self.name, self.shape, self._arr = name, arr.shape, arr
        self._dtype: Any = np.float64 if arr.dtype == np.float64 else np.float32

    def uniform(self, scale: float) -> np.ndarray:
        return (next_generator(self._arr.ctx).random(self.shape, self._dtype) * 2 - 1) * scale

    def normal(self, sigma: float) -> np.ndarray:
        return next_generator(self._arr.ctx).standard_normal(self.shape, self._dtype) * sigma

    def orthonormal(self, matrix: np.ndarray) -> np.ndarray:
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
        return left @ right


def _write(arr: Any, value: Any) -> None:
    """Fill an array of either mode, from a value of either."""
    as_classic(arr)[:] = as_classic(value)


def _refuse_class(init: Any) -> None:
    """Calling a class with a name and an array would make an instance, and leave the array as it is."""
    if isinstance(init, type) and issubclass(init, Initializer | Mixed | Load):
        raise FailedCheckError(
            f"an initializer must be an instance: write {init.__name__}(), not {init.__name__}"
        )


class InitDesc(str):
    """A parameter's name, with its variable's attributes and the initializer of the whole model."""

    attrs: Mapping[str, Any]
    global_init: Any

    def __new__(cls, name: str, attrs: Mapping[str, Any] | None = None, global_init: Any = None) -> Self:
        desc = super().__new__(cls, name)
        desc.attrs, desc.global_init = attrs or {}, global_init
        return desc


class Initializer:
    """The base class. Define `_init_weight(name, arr)`, and pass your arguments up for `dumps`."""

    _verbose = False
    _print_func: Callable[[NDArray], str] | None = None

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def set_verbosity(
        self, verbose: bool = False, print_func: Callable[[NDArray], str] | None = None
    ) -> Self:
        """Log each array that is filled, as `print_func` describes it, or by its root mean square."""
        self._verbose = verbose
        self._print_func = print_func or (lambda x: str(np.sqrt(np.mean(np.square(x.asnumpy())))))
        return self

    def _verbose_print(self, desc: str, init: object, arr: NDArray) -> None:
        if self._verbose and self._print_func:
            logging.info(
                "Initialized %s as %s: %s", printable(desc), printable(str(init)), self._print_func(arr)
            )

    def dumps(self) -> str:
        """The class's name and arguments as JSON, which `create` takes."""
        return json.dumps(
            [type(self).__name__.lower(), self._kwargs], default=lambda x: np.asarray(x).tolist()
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Initializer) and type(self) is type(other) and self.dumps() == other.dumps()

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fill `arr` by the initializer in `desc`'s `__init__` attribute, or else by how its name ends."""
        if not isinstance(desc, InitDesc):
            self._legacy_init(desc, arr)
            return
        desc.global_init = desc.global_init or self
        if own := desc.attrs.get("__init__"):
            create(own)._init_weight(desc, arr)
            self._verbose_print(desc, own, arr)
        else:
            self._init_by_ending(desc, arr)

    def _init_by_ending(self, name: str, arr: NDArray) -> None:
        ending = next(filter(name.endswith, _METHOD_BY_ENDING), "")
        getattr(self, _METHOD_BY_ENDING.get(ending, "_init_default"))(name, arr)
        self._verbose_print(name, ending, arr)

    def _legacy_init(self, name: str, arr: NDArray) -> None:
        if not isinstance(name, str) or not isinstance(arr, NDArray):
            raise BadTypeError(f"an initializer takes a name and an NDArray, not {name!r} and {type(arr)}")
        warnings.warn("give an initializer an InitDesc, not a plain name", DeprecationWarning, stacklevel=3)
        for pattern, method in _LEGACY_METHOD_BY_PATTERN.items():
            if re.fullmatch(pattern, name):
                getattr(self, method)(name, arr)
                return
        self._init_by_ending(name, arr)

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _init_weight")

    def _init_default(self, name: Any, arr: NDArray) -> None:
        raise BadValueError(
            f"Unknown initialization pattern for {name}: it does not end in weight, bias, gamma or beta. "
            "Give its variable an initializer, as in mx.sym.var(name, init=mx.init.Zero())"
        )

    def _init_zero(self, name: Any, arr: NDArray) -> None:
        _write(arr, 0)

    def _init_one(self, name: Any, arr: NDArray) -> None:
        _write(arr, 1)

    _init_bias = _init_beta = _init_quantized_bias = _init_zero
    _init_gamma = _init_one

    def _init_quantized_weight(self, name: Any, arr: NDArray) -> None:
        _write(arr, next_generator(arr.ctx).integers(-127, 127, arr.shape))

    def _init_loc_bias(self, name: Any, arr: NDArray) -> None:
        check(arr.shape == (6,), f"{name} must hold the 6 numbers of an affine map, not {arr.shape}")
        _write(arr, np.eye(2, 3).ravel())

    def _init_bilinear(self, name: Any, arr: NDArray) -> None:
        _write(arr, recipes.bilinear(_HostWeight(name, arr)))


register = registry.get_register_func(Initializer, "initializer")
alias = registry.get_alias_func(Initializer, "initializer")
create = registry.get_create_func(Initializer, "initializer")


class Load:
    """Takes values from a dict or a `.params` file by name, and leaves the rest to `default_init`."""

    def __init__(
        self, param: Mapping[str, NDArray] | PathLike, default_init: Any = None, verbose: bool = False
    ) -> None:
        arrays = param if isinstance(param, Mapping) else load_to_cpu(param)
        check(isinstance(arrays, Mapping), f"the arrays in {param} have no names")
        self.param = {re.sub("^(arg|aux):", "", name): array for name, array in arrays.items()}
        _refuse_class(default_init)
        self.default_init, self.verbose = default_init, verbose

    def __call__(self, name: str, arr: NDArray) -> None:
        if name in self.param:
            source = self.param[name]
            check(source.shape == arr.shape, f"{name} has shape {arr.shape}, but was saved as {source.shape}")
            _write(arr, source)
        else:
            check(self.default_init, f"{name} is not among the loaded arrays, and there is no default_init")
            self.default_init(name, arr)
        if self.verbose:
            logging.info(
                "Initialized %s by %s", printable(name), "loading" if name in self.param else "default"
            )


class Mixed:
    """Uses the initializer of the first regular expression that matches the start of the name."""

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Any]) -> None:
        check_type(isinstance(initializers, Sized), "Mixed takes a list of initializers", initializers)
        for init in initializers:
            _refuse_class(init)
        check(len(patterns) == len(initializers), "there must be one initializer for each pattern")
        self.map = list(zip(map(re.compile, patterns), initializers))

    def __call__(self, name: str, arr: NDArray) -> None:
        chosen = next((init for pattern, init in self.map if pattern.match(name)), None)
        if chosen is None:
            raise BadValueError(
                f'{name} matches no pattern; end the list with ".*" and a default initializer'
            )
        chosen(name, arr)


@register
@alias("zeros")
class Zero(Initializer):
    """Zeros."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_zero


@register
@alias("ones")
class One(Initializer):
    """Ones."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_one


@register
class Constant(Initializer):
    """A number, or an array that broadcasts to the parameter."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _write(arr, self.value)


@register
class Uniform(Initializer):
    """Uniform numbers between `-scale` and `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _write(arr, recipes.uniform(_HostWeight(name, arr), self.scale))


@register
class Normal(Initializer):
    """Normal numbers with mean 0 and standard deviation `sigma`."""

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _write(arr, recipes.normal(_HostWeight(name, arr), self.sigma))


@register
class Orthogonal(Initializer):
    """`scale` times a random matrix, of the first axis by the rest, with orthonormal rows or columns."""

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale, self.rand_type = scale, rand_type

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        recipes.require_choice("rand_type", self.rand_type, "uniform", "normal")
        _write(arr, recipes.orthogonal(_HostWeight(name, arr), self.scale, self.rand_type))


@register
class Xavier(Initializer):
    """Numbers at the scale `sqrt(magnitude / fan)`: the bound if "uniform", the deviation if "gaussian".

    The fan counts a unit's inputs ("in"), its outputs ("out"), or the mean of the two ("avg").
    """

    def __init__(self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3) -> None:
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type, self.factor_type, self.magnitude = rnd_type, factor_type, float(magnitude)

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        recipes.require_choice("rnd_type", self.rnd_type, "uniform", "gaussian")
        _write(arr, recipes.xavier(_HostWeight(name, arr), self.rnd_type, self.factor_type, self.magnitude))


@register
class MSRAPrelu(Xavier):
    """He's initializer: a Gaussian `Xavier` for ReLUs with the negative slope `slope`."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, recipes.prelu_magnitude(slope))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Bilinear(Initializer):
    """The kernel with which a transposed convolution interpolates bilinearly."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_bilinear


@register
class LSTMBias(Initializer):
    """Zeros, but `forget_bias` for the forget gate, the second of an LSTM's four."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _write(arr, recipes.lstm_bias(_HostWeight(name, arr), self.forget_bias))


@register
class FusedRNN(Initializer):
    """Fills each piece of the `RNN` operator's packed parameters by `init`, or else by the model's."""

    def __init__(
        self,
        init: Any,
        num_hidden: int,
        num_layers: int,
        mode: str,
        bidirectional: bool = False,
        forget_bias: float = 1.0,
    ) -> None:
        self._init = None if init is None else create(init)
        super().__init__(
            init=self._init and self._init.dumps(),
            num_hidden=num_hidden,
            num_layers=num_layers,
            mode=mode,
            bidirectional=bidirectional,
            forget_bias=forget_bias,
        )

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        packed = PackedRNN(*(self._kwargs[x] for x in ("num_hidden", "num_layers", "mode", "bidirectional")))
        places, global_init = packed.slices(arr.size), getattr(name, "global_init", None)
        init: Any = self._init or global_init
        check(init, f"{name} needs an initializer: FusedRNN was given none")
        arr = arr.as_nd_ndarray()
        pieces = {key: arr[place].reshape(shape).copy() for key, (place, shape) in places.items()}
        for key, piece in pieces.items():
            if packed.is_forget_bias(key):
                piece[:] = self._kwargs["forget_bias"]
            else:
                init(InitDesc(key, global_init=global_init), piece)
        _write(arr, nd.concat(*(piece.reshape(-1) for piece in pieces.values()), dim=0))
