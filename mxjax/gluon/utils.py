"""Helpers for training loops, and for fetching files."""

import hashlib
import http.client
import itertools
import os
import shutil
import ssl
import urllib.parse
import urllib.request
import warnings
from collections.abc import Callable, Iterable, Sequence
from os import replace as replace_file
from pathlib import Path
from typing import Any, Self

import numpy as np

from mxjax import autograd
from mxjax import ndarray as nd
from mxjax.base import BadValueError, check
from mxjax.context import Context
from mxjax.errors import MXNetError, require
from mxjax.formats import files
from mxjax.ndarray import NDArray

__all__ = ["split_data", "split_and_load", "clip_global_norm", "check_sha1", "download", "replace_file"]

_TIMEOUT = 60  # seconds of silence from a server
_hook_numbers = itertools.count()


def split_data(data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True) -> list[NDArray]:
    """Cut a batch into slices. Without `even_split`, the first ones may be one sample longer."""
    size = data.shape[batch_axis]
    length, longer = divmod(size, num_slice)
    if not length or (even_split and longer):
        advice = "pass even_split=False" if length else "use fewer slices"
        raise BadValueError(
            f"data with shape {data.shape} cannot be evenly split into {num_slice} slices "
            f"along axis {batch_axis}; change the batch size, or {advice}"
        )
    edges = [i * length + min(i, longer) for i in range(num_slice + 1)]
    return [nd.slice_axis(data, batch_axis, begin, end) for begin, end in itertools.pairwise(edges)]


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Cut a batch into one slice for each context, and move it there."""
    data = data if isinstance(data, NDArray) else nd.array(data, ctx=ctx_list[0])
    parts = [data] if len(ctx_list) == 1 else split_data(data, len(ctx_list), batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list)]


def clip_global_norm(arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True) -> Any:
    """Scale arrays in place so that their joint 2-norm is at most `max_norm`, and return the norm before.

    With `check_isfinite` the norm is a number, with a warning if it is not finite. Otherwise it is an
    NDArray, and the call does not wait for it.
    """
    check(len(arrays), "clip_global_norm needs at least one array")
    with autograd.pause():
        dense: dict[tuple[Context, Any], list[NDArray]] = {}
        for array in arrays:
            if array.stype == "default":
                dense.setdefault((array.context, array.dtype), []).append(array)
        squares = [nd.multi_sum_sq(*group, num_arrays=len(group)).sum() for group in dense.values()]
        squares += [array.norm().square() for array in arrays if array.stype != "default"]
        norm = nd.add_n(*(x.astype("float32").as_in_context(arrays[0].context) for x in squares)).sqrt()
        if check_isfinite:
            number = norm.asscalar()
            if not np.isfinite(number):
                warnings.warn("nan or inf is detected; the clipped arrays are undefined", stacklevel=2)
            if number > max_norm:
                for array in arrays:
                    array *= float(max_norm / (number + 1e-8))
            return number
        scale = nd.minimum(max_norm / (norm + 1e-8), 1.0)
        for array in arrays:
            array *= scale.as_in_context(array.context).astype(array.dtype, copy=False)
        return norm


def check_sha1(filename: files.PathLike, sha1_hash: str) -> bool:
    """Whether a file has this SHA-1 digest, in hexadecimal."""
    with files.reading(filename) as stream:
        return hashlib.file_digest(stream, "sha1").hexdigest() == sha1_hash  # type: ignore[call-overload]


def download(
    url: str,
    path: files.PathLike | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetch an HTTP or HTTPS URL into a file or folder, unless it is there already. Returns the file's path.

    A download that fails, or whose digest is not `sha1_hash`, is tried again. An earlier file stays whole.
    """
    check(retries >= 0, f"retries must not be negative, but is {retries}")
    parts = urllib.parse.urlsplit(url)
    require(parts.scheme in ("http", "https"), f"cannot download {url}: it is not an HTTP or HTTPS URL")
    target = None if path is None else files.path_text(path)
    if target is None or os.path.isdir(target):
        name = Path(parts.path.rpartition("/")[2]).name
        check(name.strip("."), f"{url} does not end in a file name; give one as path")
        target = os.path.join(target or "", name)
    if not overwrite and os.path.exists(target) and (not sha1_hash or check_sha1(target, sha1_hash)):
        return target
    context = ssl.create_default_context() if parts.scheme == "https" else None
    if context and not verify_ssl:
        warnings.warn(f"the certificate of {parts.hostname} is not being verified", stacklevel=2)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    print(f"Downloading {target} from {url}...")
    for attempts_left in range(retries, -1, -1):
        try:
            _fetch(url, target, sha1_hash, context)
            break
        except (OSError, http.client.HTTPException, MXNetError) as error:
            if not attempts_left:
                raise MXNetError(f"cannot download {url}: {error.__cause__ or error}") from error
    return target


def _fetch(url: str, target: str, sha1_hash: str | None, context: ssl.SSLContext | None) -> None:
    with (
        urllib.request.urlopen(url, timeout=_TIMEOUT, context=context) as reply,
        files.replacing(target) as out,
    ):
        shutil.copyfileobj(reply, out)
        out.flush()
        require(not reply.length, f"the connection closed {reply.length} bytes early")
        require(not sha1_hash or check_sha1(out.name, sha1_hash), f"its SHA-1 digest is not {sha1_hash}")


def _get_repo_url() -> str:
    """`$MXNET_GLUON_REPO`, or else the address at which MXNet published models and data sets."""
    default = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com"
    return os.environ.get("MXNET_GLUON_REPO", default).removesuffix("/") + "/"


def _get_repo_file_url(namespace: str, filename: str) -> str:
    return f"{_get_repo_url()}{namespace}/{filename}"


def _indent(s_: str, numSpaces: int) -> str:
    """Indent every line but the first."""
    return s_.replace("\n", "\n" + " " * numSpaces)


def _brief_print_list(lst: Iterable[Any], limit: int = 7) -> str:
    """Quoted items, without the middle ones if there are more than `limit`."""
    items = [f"'{item}'" for item in lst]
    return ", ".join(items if len(items) <= limit else [*items[: limit // 2], "...", *items[-limit // 2 :]])


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether a shape has axes, and none of unknown length."""
    return bool(shape and min(shape) > 0)


class HookHandle:
    """Removes a block's hook, on `detach()` or at the end of a `with` block."""

    def __init__(self) -> None:
        self._hooks: dict[int, Any] = {}
        self._id = next(_hook_numbers)

    def attach(self, hooks_dict: dict[int, Any], hook: Callable[..., Any]) -> Self:
        check(self._id not in self._hooks, "this handle is already attached")
        self._hooks, hooks_dict[self._id] = hooks_dict, hook
        return self

    def detach(self) -> None:
        self._hooks.pop(self._id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()
