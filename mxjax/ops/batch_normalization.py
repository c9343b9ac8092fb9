"""Batch normalisation, in MXNet's four spellings."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape, convert, normalize_axis, require_float, wide_float
from mxjax._core.errors import MXNetError, require
from mxjax._core.jax_compat import manual_axes, varying_axes
from mxjax._core.kernels.division import average
from mxjax._core.operator.attributes import AxisName, Scalar, Settings
from mxjax._core.operator.families import family
from mxjax._core.operator.registry import Call, operator_of
from mxjax._core.operator.rules import Slots, like_first, tie

__all__ = ["batch_norm", "batch_norm_v1", "batch_norm_with_relu", "sync_batch_norm"]

Results = Array | tuple[Array, ...]


def along(vector: Array, axis: int, rank: int) -> Array:
    """`vector`, shaped to broadcast along `axis` of an array with `rank` axes."""
    return lax.expand_dims(vector, [i for i in range(rank) if i != axis])


def _other_axes(axis: int, rank: int) -> tuple[int, ...]:
    return tuple(i for i in range(rank) if i != axis)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _moments(x: Array, axis: int) -> tuple[Array, Array]:
    others = _other_axes(axis, x.ndim)
    mean = average(x, others)
    return mean, average(jnp.square(x - along(mean, axis, x.ndim)), others)


@_moments.defjvp
def _moments_jvp(axis: int, primals: tuple[Array], tangents: tuple[Array]) -> Any:
    """The derivative, arranged so that the backward pass keeps only `x`, and no centred copy of it."""
    (x,), (dx,) = primals, tangents
    (mean, variance), others = _moments(x, axis), _other_axes(axis, x.ndim)
    dmean = dx.mean(others)
    return (mean, variance), (dmean, 2 * ((dx * x).mean(others) - mean * dmean))


def _joint_moments(x: Array, axis: int, axis_name: AxisName) -> tuple[Array, Array]:
    """The moments of all the equal parts of a batch that lie along a named axis."""
    others = _other_axes(axis, x.ndim)
    try:
        mean = lax.pmean(average(x, others), axis_name)
    except NameError:
        raise MXNetError(
            f"axis_name {axis_name!r} is no axis of an enclosing shard_map, pmap or vmap"
        ) from None
    return mean, lax.pmean(average(jnp.square(x - along(mean, axis, x.ndim)), others), axis_name)


def _sharded_axes(data: Array, *parameters: Array) -> AxisName:
    """The axes of an enclosing `shard_map` over which the batch is split. Raises if they are in doubt."""
    axes = [name for name in manual_axes() if lax.axis_size(name) > 1]
    if not axes:
        return None
    is_tracked = bool(varying_axes(lax.axis_index(axes[0])))  # not so with check_vma=False, or in `pmap`
    split = tuple(name for name in axes if name in varying_axes(data))
    require(
        is_tracked and all(varying_axes(x).isdisjoint(split) for x in parameters),
        "cannot tell over which axes of the enclosing shard_map or pmap the batch is split; "
        "give them as axis_name, or axis_name=() for each shard's own statistics",
    )
    return split or None


def _normalize(
    inputs: tuple[Array, ...],
    axis: int,
    eps: float,
    momentum: Scalar,
    fix_gamma: bool,
    from_batch: bool,
    axis_name: AxisName = None,
) -> tuple[Array, Array, Array, tuple[Array, ...]]:
    """The output, the mean and variance that it used, and the new moving statistics if they change."""
    data, gamma, beta, *moving = inputs
    require_float(data)
    axis, x = normalize_axis(axis, data.ndim), data.astype(wide_float(data.dtype))
    gamma, moving = jnp.ones_like(gamma) if fix_gamma else gamma, lax.stop_gradient(moving)
    if not from_batch:
        mean, variance = moving
        scale = gamma * lax.rsqrt(variance + eps)
        output = (x - along(mean, axis, x.ndim)) * along(scale, axis, x.ndim) + along(beta, axis, x.ndim)
        return output.astype(data.dtype), mean, variance, ()
    mean, variance = batch = (
        _moments(x, axis) if axis_name in (None, ()) else _joint_moments(x, axis, axis_name)
    )
    scale = gamma * lax.rsqrt(variance + eps)
    # Only the variance takes centred data: with more readers, XLA would keep a centred copy of `x`.
    output = x * along(scale, axis, x.ndim) + along(beta - mean * scale, axis, x.ndim)
    mean, variance = batch = lax.stop_gradient(batch)
    keep = convert(momentum, x.dtype)
    state = tuple(old * keep + new * (1 - keep) for old, new in zip(moving, batch))
    return output.astype(data.dtype), mean, variance, state


def _results(output: Array, statistics: tuple[Array, ...], shown: bool, state: tuple[Array, ...]) -> Results:
    results = (output, *(statistics if shown else ()), *state)
    return results if len(results) > 1 else output


def _per_channel(inputs: Slots, outputs: Slots) -> list[tuple[Slots, int]]:
    return [(slots, i) for slots in (inputs, outputs) for i in range(1, len(slots))]


def _shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    if (data := inputs["data"]) is not None:
        inputs["gamma"] = (data[normalize_axis(settings.get("axis", 1), len(data))],)
    tie(*_per_channel(inputs, outputs))


def _dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    """Half-precision data has float32 parameters and statistics."""
    like_first(inputs, outputs, settings)
    if data := inputs["data"]:
        inputs["gamma"] = "float64" if data == "float64" else "float32"
    tie(*_per_channel(inputs, outputs))


operator = family(
    outputs=lambda settings: ("output", "mean", "var") if settings["output_mean_var"] else ("output",),
    state=("moving_mean", "moving_var"),
    state_in_backward=True,
    initial={"moving_mean": '["zero", {}]', "moving_var": '["one", {}]'},
    shapes=_shapes,
    dtypes=_dtypes,
)


@operator("BatchNorm", amp="widest", axis_attribute="axis")
def batch_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    moving_mean: Array,
    moving_var: Array,
    *,
    eps: float = 1e-3,
    momentum: Scalar = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    axis: int = 1,
    cudnn_off: bool = False,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    training: bool = False,
    axis_name: AxisName = None,
) -> Results:
    """Compute `gamma * (data - mean) / sqrt(var + eps) + beta` for each channel along `axis`.

    In training it takes the batch's mean and biased variance, and each moving statistic becomes
    `momentum * old + (1 - momentum) * batch`. Otherwise it takes the moving ones. `nd` and `sym` write the
    new statistics into their inputs, and as in MXNet do so in the backward pass.

    Args:
        data: Floats of any shape, with the channels on `axis`.
        gamma, beta: Each channel's scale and shift, of shape (channels,). They are float32 for half-precision
            data.
        moving_mean, moving_var: The moving statistics, of the shape and dtype of `gamma`.
        eps: Added to the variance. Gluon's layer passes 1e-5.
        momentum: The share of the old value in a new moving statistic.
        fix_gamma: Use 1 in place of `gamma`, which then gets a zero gradient. On by default.
        use_global_stats: Use the moving statistics in training too, and never update them.
        output_mean_var: Also return the mean and, despite the name, `1 / sqrt(var + eps)`. Neither has a
            gradient.
        axis: The axis of the channels. The statistics run over all others.
        cudnn_off: A hint for cuDNN, without effect.
        min_calib_range, max_calib_range: A note for MXNet's quantizer, which changes no result.
        training: Whether to use the batch's statistics, and update the moving ones.
        axis_name: The axes of an enclosing `shard_map`, `pmap` or `vmap` over which the batch is split.
            Without it, each part uses its own statistics.

    Returns:
        The output, in the shape of `data`. The vectors of `output_mean_var` follow, and then, if the batch's
            statistics were used, the new moving mean and variance.

    Examples:
        >>> x, one, zero = jnp.array([[1.0], [5.0]]), jnp.ones(1), jnp.zeros(1)
        >>> y, mean, var = ops.batch_norm(x, one, zero, zero, one, eps=0.0, momentum=0.5, training=True)
        >>> y.round(3).tolist(), mean.tolist(), var.tolist()
        ([[-1.0], [1.0]], [1.5], [2.5])
    """
    inputs, from_batch = (data, gamma, beta, moving_mean, moving_var), training and not use_global_stats
    output, mean, variance, state = _normalize(inputs, axis, eps, momentum, fix_gamma, from_batch, axis_name)
    return _results(output, (mean, lax.rsqrt(variance + eps)), output_mean_var, state)


@operator("_contrib_BatchNormWithReLU", amp="widest", axis_attribute="axis")
def batch_norm_with_relu(
    data: Array,
    gamma: Array,
    beta: Array,
    moving_mean: Array,
    moving_var: Array,
    *,
    eps: float = 1e-3,
    momentum: Scalar = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    axis: int = 1,
    cudnn_off: bool = False,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    training: bool = False,
    axis_name: AxisName = None,
) -> Results:
    """Compute `batch_norm`, and apply ReLU to its first output.

    Args:
        data: Floats of any shape, with the channels on `axis`.
        gamma, beta: Each channel's scale and shift, of shape (channels,). They are float32 for half-precision
            data.
        moving_mean, moving_var: The moving statistics, of the shape and dtype of `gamma`.
        eps: Added to the variance. Gluon's layer passes 1e-5.
        momentum: The share of the old value in a new moving statistic.
        fix_gamma: Use 1 in place of `gamma`, which then gets a zero gradient. On by default.
        use_global_stats: Use the moving statistics in training too, and never update them.
        output_mean_var: Also return the mean and, despite the name, `1 / sqrt(var + eps)`. Neither has a
            gradient.
        axis: The axis of the channels. The statistics run over all others.
        cudnn_off: A hint for cuDNN, without effect.
        min_calib_range, max_calib_range: A note for MXNet's quantizer, which changes no result.
        training: Whether to use the batch's statistics, and update the moving ones.
        axis_name: The axes of an enclosing `shard_map`, `pmap` or `vmap` over which the batch is split.
            Without it, each part uses its own statistics.

    Returns:
        The output, in the shape of `data`. The vectors of `output_mean_var` follow, and then, if the batch's
            statistics were used, the new moving mean and variance.
    """
    inputs, from_batch = (data, gamma, beta, moving_mean, moving_var), training and not use_global_stats
    output, mean, variance, state = _normalize(inputs, axis, eps, momentum, fix_gamma, from_batch, axis_name)
    return _results(jax.nn.relu(output), (mean, lax.rsqrt(variance + eps)), output_mean_var, state)


@operator("BatchNorm_v1")
def batch_norm_v1(
    data: Array,
    gamma: Array,
    beta: Array,
    moving_mean: Array,
    moving_var: Array,
    *,
    eps: float = 1e-3,
    momentum: Scalar = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    training: bool = False,
) -> Results:
    """Compute `batch_norm` along axis 1, as MXNet's older operator does.

    Here `output_mean_var` gives the variance itself, not its inverse root.

    Args:
        data: Floats of shape (batch, channels, ...).
        gamma, beta: Each channel's scale and shift, of shape (channels,). They are float32 for half-precision
            data.
        moving_mean, moving_var: The moving statistics, of the shape and dtype of `gamma`.
        eps: Added to the variance. Gluon's layer passes 1e-5.
        momentum: The share of the old value in a new moving statistic.
        fix_gamma: Use 1 in place of `gamma`, which then gets a zero gradient. On by default.
        use_global_stats: Use the moving statistics in training too, and never update them.
        output_mean_var: Also return the mean and the variance that were used. Neither has a gradient.
        training: Whether to use the batch's statistics, and update the moving ones.

    Returns:
        The output, in the shape of `data`. The vectors of `output_mean_var` follow, and then, if the batch's
            statistics were used, the new moving mean and variance.
    """
    inputs, from_batch = (data, gamma, beta, moving_mean, moving_var), training and not use_global_stats
    output, mean, variance, state = _normalize(inputs, 1, eps, momentum, fix_gamma, from_batch)
    return _results(output, (mean, variance), output_mean_var, state)


@functools.wraps(operator_of(batch_norm).function)
def _synced(*inputs: Array, **arguments: Any) -> Results:
    """`batch_norm` with the statistics that `sync_batch_norm` takes, along any axis."""
    plain = operator_of(batch_norm)
    if arguments.get("training") and not arguments["use_global_stats"]:
        named = (arguments[name] for name in plain.declared_inputs[len(inputs) :])
        arguments["axis_name"] = _sharded_axes(*inputs, *named)
    return plain.function(*inputs, **arguments)


_synced.operator = dataclasses.replace(operator_of(batch_norm), function=_synced)  # type: ignore[attr-defined]


def _sync_channels_last(settings: Settings, shapes: Sequence[Shape]) -> Call | None:
    shared = {name: settings[name] for name in ("eps", "momentum", "fix_gamma", "use_global_stats")}
    return None if settings["output_mean_var"] else functools.partial(_synced, axis=-1, **shared)


@operator("_contrib_SyncBatchNorm", inferred={"key": lambda given: ""}, channels_last=_sync_channels_last)
def sync_batch_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    moving_mean: Array,
    moving_var: Array,
    *,
    eps: float = 1e-3,
    momentum: Scalar = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    ndev: int = 1,
    key: str,
    training: bool = False,
    axis_name: AxisName = None,
) -> Results:
    """Compute `batch_norm_v1`, with statistics over all of `data`, however it is sharded.

    Under `shard_map`, the statistics are joined over the mesh axes along which `data` varies. Where that is
    not known, as in `pmap`, it raises unless `axis_name` names the axes.

    Args:
        data: Floats of shape (batch, channels, ...).
        gamma, beta: Each channel's scale and shift, of shape (channels,). They are float32 for half-precision
            data.
        moving_mean, moving_var: The moving statistics, of the shape and dtype of `gamma`.
        eps: Added to the variance. Gluon's layer passes 1e-5.
        momentum: The share of the old value in a new moving statistic.
        fix_gamma: Use 1 in place of `gamma`, which then gets a zero gradient. On by default.
        use_global_stats: Use the moving statistics in training too, and never update them.
        output_mean_var: Also return the mean and the variance that were used. Neither has a gradient.
        ndev: The number of calls that MXNet joins. A pure function cannot wait for other calls, so in
            training it must be 1, or the number of parts that are joined.
        key: The name by which MXNet matches those calls. It is no random key, and changes no result.
        training: Whether to use the batch's statistics, and update the moving ones.
        axis_name: The axes of an enclosing `shard_map`, `pmap` or `vmap` over which the batch is split. `()`
            gives each part its own statistics.

    Returns:
        The output, in the shape of `data`. The vectors of `output_mean_var` follow, and then, if the batch's
            statistics were used, the new moving mean and variance.
    """
    inputs, from_batch = (data, gamma, beta, moving_mean, moving_var), training and not use_global_stats
    if from_batch and axis_name is None:
        axis_name = _sharded_axes(*inputs)
    output, mean, variance, state = _normalize(inputs, 1, eps, momentum, fix_gamma, from_batch, axis_name)
    require(
        ndev == 1 or not from_batch or (axis_name not in (None, ()) and ndev == lax.axis_size(axis_name)),
        f"cannot join the statistics of ndev={ndev} separate calls; "
        "use ndev=1, and spread one batch over the devices with jax.sharding",
    )
    return _results(output, (mean, variance), output_mean_var, state)
