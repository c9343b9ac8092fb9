"""A symbol with its parameters, as the files `PREFIX-symbol.json` and `PREFIX-0001.params`."""

import logging
from collections.abc import Mapping
from typing import Any

from mxjax import ndarray as nd
from mxjax import symbol as sym
from mxjax._core.eager.serialization import with_its_gpu
from mxjax._core.formats import checkpoints
from mxjax._core.formats.files import PathLike, path_text
from mxjax.base import BadValueError
from mxjax.ndarray import NDArray

Params = dict[str, NDArray]


def epoch_file(prefix: PathLike, epoch: int, suffix: str = "params") -> str:
    return f"{path_text(prefix)}-{int(epoch):04d}.{suffix}"


def tagged(arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]) -> Params:
    """Both kinds of parameter in one dict, under the names that a file gives them."""
    return {f"arg:{k}": v for k, v in arg_params.items()} | {f"aux:{k}": v for k, v in aux_params.items()}


def read_tagged(fname: PathLike) -> tuple[Params, Params]:
    """The arguments and the auxiliary states in a file."""
    arrays, kinds = nd.load(fname), dict[str, Params](arg={}, aux={})
    for key in arrays:
        kind, colon, name = key.partition(":") if isinstance(arrays, dict) else ("", "", "")
        if kind not in kinds or not colon:
            raise BadValueError(
                f"{path_text(fname)} is no checkpoint, as its names do not all begin with arg: or aux:; "
                "read it with nd.load, or with Gluon's load_parameters"
            )
        kinds[kind][name] = arrays[key]
    return kinds["arg"], kinds["aux"]


def save_checkpoint(
    prefix: PathLike,
    epoch: int,
    symbol: Any,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    remove_amp_cast: bool = True,
) -> None:
    """Write `PREFIX-symbol.json` and `PREFIX-0001.params`. A failure leaves earlier files whole.

    Args:
        prefix: The start of the files' paths.
        epoch: The number in the name of the `.params` file.
        symbol: The graph. With None, only the parameters are written.
        arg_params: The weights, as a dict of arrays by name.
        aux_params: The same for the auxiliary states, such as BatchNorm's moving statistics.
        remove_amp_cast: Leave the casts of mixed precision out of the graph.

    Examples:
        >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="fc")
        >>> mx.model.save_checkpoint("net", 3, net, {"fc_weight": nd.ones((1, 2))}, {})
        >>> list(nd.load("net-0003.params"))
        ['arg:fc_weight']
    """
    arrays = tagged(arg_params, aux_params)
    if symbol is None:
        nd.save(epoch_file(prefix, epoch), arrays)
    else:
        stored = {name: with_its_gpu(array) for name, array in arrays.items()}
        checkpoints.save(prefix, epoch, symbol.tojson(remove_amp_cast), stored)
    logging.info('Saved checkpoint to "%s"', epoch_file(prefix, epoch))


def load_params(prefix: PathLike, epoch: int) -> tuple[Params, Params]:
    """Read a checkpoint's parameters, without its symbol.

    Args:
        prefix: The start of the files' paths.
        epoch: The number in the name of the `.params` file.

    Returns:
        The arguments and the auxiliary states, each as a dict of arrays by name.

    Examples:
        >>> mx.model.save_checkpoint("net", 3, None, {"fc_weight": nd.ones((1, 2))}, {})
        >>> arg_params, aux_params = mx.model.load_params("net", 3)
        >>> list(arg_params), aux_params
        (['fc_weight'], {})
    """
    return read_tagged(epoch_file(prefix, epoch))


def load_checkpoint(prefix: PathLike, epoch: int) -> tuple[sym.Symbol, Params, Params]:
    """Read `PREFIX-symbol.json` and `PREFIX-0001.params`.

    Args:
        prefix: The start of the files' paths.
        epoch: The number in the name of the `.params` file.

    Returns:
        The symbol, and the arguments and the auxiliary states, each as a dict of arrays by name.

    Examples:
        >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="fc")
        >>> mx.model.save_checkpoint("net", 3, net, {"fc_weight": nd.ones((1, 2))}, {})
        >>> symbol, arg_params, aux_params = mx.model.load_checkpoint("net", 3)
        >>> symbol.list_arguments(), arg_params["fc_weight"].shape
        (['data', 'fc_weight'], (1, 2))
    """
    return sym.load(f"{path_text(prefix)}-symbol.json"), *load_params(prefix, epoch)
