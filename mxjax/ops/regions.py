"""Pooling of regions of interest into a fixed grid of bins.

`data` is NCHW. A row of `rois` is an image's index and a box, which `spatial_scale` takes to the
pixels of `data`. A region whose index names no image gives zeros, and `rois` has a zero gradient.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, Shape, precision, require_length, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.batches import map_in_batches
from mxjax._core.kernels.division import divide
from mxjax._core.kernels.platforms import on_accelerators
from mxjax._core.kernels.range_maxima import Span, first_maxima
from mxjax._core.kernels.varying import vary_like
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.conveniences import Flag, Given
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Rule, Slots
from mxjax._core.sizes import at_least
from mxjax.ops.boxes import fixed
from mxjax.ops.interpolation import Taps, clamped_taps, interpolate, require_images

_REGIONS_AT_ONCE = 20
"""Enough for an efficient matrix product, and few enough to keep temporaries small."""
_REGIONS_ON_ACCELERATORS = 128
"""Enough to keep one busy."""
_MOST_GATHERED_SAMPLES = 2
"""ROIAlign gathers up to this `sample_ratio`. Past it, a product with dense weights costs less."""
_MOST_SAMPLES_NEAR_A_PIXEL = 6
"""Adaptive samples lie over half a pixel apart, so a run of this many covers all that touch one pixel."""
_MOST_ROTATED_SAMPLES = 256
"""RROIAlign's limit on the samples along a side of a bin, so that a wild box cannot stall it."""
_ROTATED_SAMPLES_AT_ONCE = 16
"""An accelerator takes so many samples of every bin before it asks whether any has more."""


def _region_shapes(fields: int) -> Rule:
    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        size = settings["pooled_size"]
        size = (size, size) if isinstance(size, int) else size
        require(len(size) == 2 and min(size) > 0, f"pooled_size must be two positive lengths, not {size}")
        require(settings["spatial_scale"] >= 0, "spatial_scale must not be negative")
        require_images(inputs["data"])
        inputs["rois"] = (UNKNOWN, fields)
        keeps_channels = inputs["data"] and not settings.get("position_sensitive")
        channels = settings.get("output_dim") or (inputs["data"][1] if keeps_channels else UNKNOWN)
        outputs[0] = (inputs["rois"][0], channels, *size)

    return rule


def _each_region(
    pool: Callable[..., Array], data: Array, rois: Array, *others: Array, together: bool
) -> Array:
    """Map `pool(image, box, *other)`, which gives (height, width, channels), over the regions.

    A CPU takes several at once only if they go `together`.
    """

    def one_region(rows: Sequence[Array]) -> Array:
        image = rows[0][0].astype(jnp.int32)
        bins = pool(jnp.clip(image, 0, data.shape[0] - 1), rows[0][1:], *rows[1:])
        return (
            jnp.where((image >= 0) & (image < data.shape[0]), bins, 0).astype(data.dtype).transpose(2, 0, 1)
        )

    def in_batches(size: int | None) -> Callable[..., Array]:
        return lambda *rows: map_in_batches(jax.checkpoint(one_region), rows, size)

    form, default = in_batches(_REGIONS_ON_ACCELERATORS), in_batches(_REGIONS_AT_ONCE if together else None)
    return on_accelerators(fixed(rois), *others, form=form, default=default)


def _channels_last(data: Array) -> Array:
    return data.astype(wide_float(data.dtype)).transpose(0, 2, 3, 1)


def _score_maps(data: Array, output_dim: int, group_size: int, pooled_size: int) -> Array:
    """The channels that each bin reads, of shape (batch, bins, bins, height, width, output_dim)."""
    batch, channels, *size = data.shape
    require_length(pooled_size**2, "a region's number of bins")
    require(
        group_size > 0 and channels == output_dim * group_size**2,
        f"data has {channels} channels, but needs output_dim {output_dim} times {group_size} squared",
    )
    maps = data.astype(wide_float(data.dtype)).reshape(batch, output_dim, group_size, group_size, *size)
    if group_size != pooled_size:
        group = np.arange(pooled_size) * group_size // pooled_size
        maps = maps[:, :, group[:, None], group]
    return jnp.moveaxis(maps, 1, -1)


def _weighted_sums(maps: Array, image: Array, rows: Array, columns: Array) -> Array:
    """Sum an image of `maps` with weights `rows` (bins, height) and `columns` (bins, width).

    `maps` is channels-last, or has a map for each bin as `_score_maps` gives.
    """
    # Choosing the image by weights, not by a copy, lets many regions share one matrix product.
    rows = jnp.where((jnp.arange(maps.shape[0], dtype=image.dtype) == image)[None, :, None], rows[:, None], 0)
    if maps.ndim == 4:
        strips = jnp.einsum("inh,nhwc->iwc", rows, maps, precision=precision(exact=True))
        return jnp.einsum("jw,iwc->ijc", columns, strips, precision=precision(exact=True))
    strips = jnp.einsum("inh,nijhwc->ijwc", rows, maps, precision=precision(exact=True))
    return jnp.einsum("jw,ijwc->ijc", columns, strips, precision=precision(exact=True))


def _scan_for_maxima(images: Array, image: Array, rows: Span, columns: Span) -> Array:
    """`first_maxima` for the bins of one region, by a visit to each of their pixels."""
    _, height, width, channels = images.shape
    pixels, (top, bottom), (left, right) = images.reshape(-1, channels), rows, columns
    span = (right - left).max()

    def visit(step: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        y, x = jnp.minimum(top + step // span, bottom - 1), jnp.minimum(left + step % span, right - 1)
        values = jnp.take(pixels, (image * height + y) * width + x, axis=0, mode="clip")
        better, position = values > state[0], (y * width + x)[..., None]
        return jnp.where(better, values, state[0]), jnp.where(better, position, state[1])

    corner = (top * width + left)[..., None].repeat(channels, -1)
    start = vary_like((jnp.full(corner.shape, -jnp.inf, pixels.dtype), corner), pixels, image, corner)
    return lax.fori_loop(jnp.int32(0), (bottom - top).max() * span, visit, start)[1]


@operator("ROIPooling", shapes=_region_shapes(5), gradient_from_output=True)
def roi_pooling(data: Array, rois: Array, *, pooled_size: Shape, spatial_scale: float) -> Array:
    """Take the maximum of each bin of each region, whose corners are rounded to whole pixels.

    A region includes both end pixels of each side. An empty bin gives 0. Of equal maxima the first gets the
    gradient.

    Args:
        data: Floats of shape (batch, channels, height, width).
        rois: Rows of (image, left, top, right, bottom), of shape (regions, 5). They get a zero gradient. A
            region whose index names no image gives zeros.
        pooled_size: The number of bins, as (down, across).
        spatial_scale: The factor from the coordinates of `rois` to the pixels of `data`, such as 1 / 16.

    Returns:
        An array of shape `(regions, channels, *pooled_size)`.

    Examples:
        >>> image, rois = jnp.arange(16.0).reshape(1, 1, 4, 4), jnp.array([[0.0, 0.0, 0.0, 3.0, 3.0]])
        >>> ops.roi_pooling(image, rois, pooled_size=(2, 2), spatial_scale=1.0).tolist()
        [[[[5.0, 7.0], [13.0, 15.0]]]]
    """
    _, channels, height, width = data.shape
    images = _channels_last(fixed(data))

    def span(box: Array, axis: int) -> Span:
        first, last = box[1 - axis :: 2]
        length = divide(jnp.maximum(last - first + 1, 1), pooled_size[axis])
        steps = jnp.arange(pooled_size[axis] + 1, dtype=box.dtype) * length
        start, end = (
            jnp.expand_dims(jnp.clip(edge + first, 0, data.shape[2 + axis]).astype(jnp.int32), 1 - axis)
            for edge in (jnp.floor(steps[:-1]), jnp.ceil(steps[1:]))
        )
        return start, end

    def bins_of(roi: Array) -> tuple[Array, Span, Span]:
        box = lax.round(roi[1:] * spatial_scale)
        return roi[:1, None].astype(jnp.int32), span(box, 0), span(box, 1)

    def in_data(pixel: Array, image: Array, rows: Span, columns: Span) -> Array:
        """Where each maximum of a region is in the flattened data, or past its end if there is none."""
        planes = image[None] * channels + jnp.arange(channels, dtype=jnp.int32)[:, None, None]
        filled = (rows[1] > rows[0]) & (columns[1] > columns[0]) & (image >= 0) & (image < data.shape[0])
        return jnp.where(filled[None], planes * (height * width) + pixel.transpose(2, 0, 1), data.size)

    bins = jax.vmap(bins_of)(fixed(rois))
    winners = on_accelerators(
        form=lambda: jax.vmap(in_data)(first_maxima(images, *bins), *bins),
        default=lambda: lax.map(lambda own: in_data(_scan_for_maxima(images, *own), *own), bins),
    )
    return jnp.take(data.ravel(), winners, mode="fill", fill_value=0)


def _aligned_taps(position: Array, size: int) -> Taps:
    return clamped_taps(position, size, (position >= -1) & (position <= size))


def _aligned_weights(starts: Array, length: Array, size: int, sample_ratio: int) -> Array:
    """Each pixel's share in the mean of the samples of the bins at `starts`, of shape (bins, size)."""
    pixels, starts = jnp.arange(size, dtype=starts.dtype)[None, :, None], starts[:, None, None]
    count = sample_ratio if sample_ratio > 0 else jnp.maximum(jnp.ceil(length), 1)
    spacing = divide(length, count)
    samples = jnp.arange(sample_ratio if sample_ratio > 0 else _MOST_SAMPLES_NEAR_A_PIXEL, dtype=starts.dtype)
    samples = samples[None, None]
    if sample_ratio <= 0:
        samples += jnp.where(
            count > 1, jnp.maximum(jnp.floor(divide(pixels - 1 - starts, spacing) - 0.5), 0), 0
        )
    position = starts + (samples + 0.5) * spacing
    share = jnp.maximum(1 - jnp.abs(jnp.clip(position, 0, size - 1) - pixels), 0)
    return jnp.where((samples < count) & (position >= -1) & (position <= size), divide(share, count), 0).sum(
        axis=2
    )


@operator("_contrib_ROIAlign", shapes=_region_shapes(5))
def roi_align(
    data: Array,
    rois: Array,
    *,
    pooled_size: Shape,
    spatial_scale: float,
    sample_ratio: int = -1,
    position_sensitive: bool = False,
    aligned: bool = False,
) -> Array:
    """Average a grid of bilinear samples in each bin of each region, with no rounding.

    Args:
        data: Floats of shape (batch, channels, height, width).
        rois: Rows of (image, left, top, right, bottom), of shape (regions, 5). They get a zero gradient. A
            region whose index names no image gives zeros.
        pooled_size: The number of bins, as (down, across).
        spatial_scale: The factor from the coordinates of `rois` to the pixels of `data`, such as 1 / 16.
        sample_ratio: The number of samples along each side of a bin. If it is not positive, there is about
            one for each pixel.
        position_sensitive: Give each bin its own channels. Output channel `c` of bin `b` reads channel
            `c * bins + b`, so the result has `channels / bins` channels.
        aligned: Move the box back by half a pixel of `data`, and let it be smaller than one.

    Returns:
        An array of shape `(regions, channels, *pooled_size)`.

    Examples:
        >>> image, rois = jnp.arange(16.0).reshape(1, 1, 4, 4), jnp.array([[0.0, 0.0, 0.0, 2.0, 2.0]])
        >>> ops.roi_align(image, rois, pooled_size=(2, 2), spatial_scale=1.0).tolist()
        [[[[2.5, 3.5], [6.5, 7.5]]]]
    """
    batch, channels, *size = data.shape
    maps, bins = _channels_last(data), pooled_size[0] * pooled_size[1]
    if position_sensitive:
        require(channels % bins == 0, f"the {bins} bins must divide the {channels} channels")
        maps = maps.reshape(batch, *size, -1, *pooled_size).transpose(0, 4, 5, 1, 2, 3)

    def bins_along(axis: int, box: Array) -> tuple[Array, Array]:
        first, last = box[1 - axis :: 2] * spatial_scale - 0.5 * aligned
        length = divide(last - first if aligned else jnp.maximum(last - first, 1), pooled_size[axis])
        return first + jnp.arange(pooled_size[axis], dtype=box.dtype) * length, length

    def taps_along(axis: int, box: Array) -> Taps:
        starts, length = bins_along(axis, box)
        spacing = divide(length, sample_ratio)
        return [
            (jnp.expand_dims(index, 1 - axis), jnp.expand_dims(weight / sample_ratio, 1 - axis))
            for sample in range(sample_ratio)
            for index, weight in _aligned_taps(starts + (sample + 0.5) * spacing, size[axis])
        ]

    def pool(image: Array, box: Array) -> Array:
        if not 0 < sample_ratio <= _MOST_GATHERED_SAMPLES:
            weights = (_aligned_weights(*bins_along(axis, box), size[axis], sample_ratio) for axis in (0, 1))
            return _weighted_sums(maps, image, *weights)
        if position_sensitive:
            image = image * bins + jnp.arange(bins, dtype=jnp.int32).reshape(pooled_size)
        return interpolate(maps.reshape(-1, *maps.shape[-3:]), image, taps_along(0, box), taps_along(1, box))

    return _each_region(pool, data, rois, together=True)


def _check_rotated_samples(inputs: Sequence[Array], settings: Settings) -> None:
    sides = (
        np.asarray(inputs[1], "float64")[:, 3:5] * settings["spatial_scale"] / settings["pooled_size"][::-1]
    )
    samples = settings["sampling_ratio"] if settings["sampling_ratio"] > 0 else np.ceil(sides.max(initial=0))
    require(
        samples <= _MOST_ROTATED_SAMPLES,
        f"a bin needs {samples:g} samples a side, and the limit is {_MOST_ROTATED_SAMPLES}",
    )


@operator("_contrib_RROIAlign", shapes=_region_shapes(6), check_values=_check_rotated_samples)
def rroi_align(
    data: Array, rois: Array, *, pooled_size: Shape, spatial_scale: float, sampling_ratio: int = -1
) -> Array:
    """Pool rotated regions as `roi_align` pools upright ones.

    The gradient is zero, for `data` too.

    Args:
        data: Floats of shape (batch, channels, height, width).
        rois: Rows of (image, centre x, centre y, width, height, degrees anticlockwise), of shape
            (regions, 6). A region whose index names no image gives zeros.
        pooled_size: The number of bins, as (down, across).
        spatial_scale: The factor from the coordinates of `rois` to the pixels of `data`, such as 1 / 16.
        sampling_ratio: The number of samples along each side of a bin, up to 256. If it is not positive,
            there is about one for each pixel.

    Returns:
        An array of shape `(regions, channels, *pooled_size)`.
    """
    maps = _channels_last(fixed(data))
    require_length(pooled_size[0] * pooled_size[1], "a region's number of bins")
    row, column = np.indices(pooled_size, maps.dtype)

    def pool(image: Array, box: Array) -> Array:
        center, angle = box[:2] * spatial_scale, jnp.deg2rad(box[4])
        width, height = jnp.maximum(box[2:4] * spatial_scale, 1)
        sides = jnp.stack([divide(height, pooled_size[0]), divide(width, pooled_size[1])])
        counts = jnp.full_like(sides, sampling_ratio) if sampling_ratio > 0 else jnp.ceil(sides)
        down, across = jnp.minimum(counts, _MOST_ROTATED_SAMPLES)

        def add_sample(step: Array, total: Array) -> Array:
            i, j = (x.astype(box.dtype) for x in jnp.divmod(step, across.astype(jnp.int32)))
            v = (row + divide(i + 0.5, down)) * sides[0] - height / 2
            u = (column + divide(j + 0.5, across)) * sides[1] - width / 2
            rows = _aligned_taps(center[1] + v * jnp.cos(angle) - u * jnp.sin(angle), maps.shape[1])
            columns = _aligned_taps(center[0] + u * jnp.cos(angle) + v * jnp.sin(angle), maps.shape[2])
            return total + interpolate(maps, image, rows, columns)

        def add_several(turn: Array, total: Array) -> Array:
            def add_if_any(total: Array, step: Array) -> tuple[Array, None]:
                return jnp.where(step < count, add_sample(step, total), total), None

            return lax.scan(add_if_any, total, turn * several + jnp.arange(several, dtype=jnp.int32))[0]

        count: Any = (down * across).astype(jnp.int32)
        several = _ROTATED_SAMPLES_AT_ONCE
        if sampling_ratio > 0:  # then the loop has a fixed length
            several = min(sampling_ratio, _MOST_ROTATED_SAMPLES)
            count = np.int32(several**2)
        total = on_accelerators(
            vary_like(jnp.zeros((*pooled_size, maps.shape[3]), maps.dtype), maps, box),
            form=lambda zeros: lax.fori_loop(
                np.int32(0), (count + several - 1) // several, add_several, zeros
            ),
            default=lambda zeros: lax.fori_loop(np.int32(0), count, add_sample, zeros),
        )
        return divide(total, down * across)

    return _each_region(pool, data, rois, together=False)


def _rounded_side(box: Array, axis: int, spatial_scale: float) -> tuple[Array, Array]:
    """The start and the length of a side, as R-FCN takes them: rounded first, and with the end pixel."""
    first, last = lax.round(box[1 - axis :: 2])
    return first * spatial_scale, jnp.maximum((last + 1) * spatial_scale - first * spatial_scale, 0.1)


def _output_dim(given: Given) -> int:
    side = given.setting("group_size") or given.setting("pooled_size")
    return given.shapes["data"][1] // side**2


@operator("_contrib_PSROIPooling", inferred={"output_dim": _output_dim}, shapes=_region_shapes(5))
def psroi_pooling(
    data: Array, rois: Array, *, spatial_scale: float, output_dim: int, pooled_size: int, group_size: int = 0
) -> Array:
    """Average each bin of each region over that bin's own channels (position-sensitive pooling).

    As in R-FCN, a region's corners are rounded before they are scaled. An empty bin gives 0.

    Args:
        data: Floats of shape `(batch, output_dim * group_size**2, height, width)`. The channels are laid out
            as (output_dim, group_size, group_size).
        rois: Rows of (image, left, top, right, bottom), of shape (regions, 5). They get a zero gradient. A
            region whose index names no image gives zeros.
        spatial_scale: The factor from the coordinates of `rois` to the pixels of `data`, such as 1 / 16.
        output_dim: The number of output channels.
        pooled_size: The number of bins along each side.
        group_size: The number of score maps along each side. 0 means `pooled_size`.

    Returns:
        An array of shape (regions, output_dim, pooled_size, pooled_size).
    """
    maps = _score_maps(data, output_dim, group_size or pooled_size, pooled_size)

    def weights(axis: int, box: Array) -> Array:
        start, length = _rounded_side(box, axis, spatial_scale)
        edges = jnp.arange(pooled_size + 1, dtype=box.dtype)[:, None] * divide(length, pooled_size) + start
        pixels = jnp.arange(data.shape[2 + axis], dtype=box.dtype)[None]
        first, end = (jnp.clip(x, 0, pixels.size) for x in (jnp.floor(edges[:-1]), jnp.ceil(edges[1:])))
        share = divide(jnp.ones_like(first), jnp.maximum(end - first, 1))
        return jnp.where((pixels >= first) & (pixels < end), share, 0)

    def pool(image: Array, box: Array) -> Array:
        return _weighted_sums(maps, image, weights(0, box), weights(1, box))

    return _each_region(pool, data, rois, together=True)


@operator(
    "_contrib_DeformablePSROIPooling",
    inferred={"output_dim": _output_dim},
    when={"trans": Flag("no_trans", False)},
    shapes=_region_shapes(5),
)
def deformable_psroi_pooling(
    data: Array,
    rois: Array,
    trans: Array | None = None,
    *,
    spatial_scale: float,
    output_dim: int,
    group_size: int,
    pooled_size: int,
    part_size: int = 0,
    sample_per_part: int = 1,
    trans_std: float = 0.0,
    no_trans: bool = False,
) -> Array:
    """Pool as `psroi_pooling` does, from bilinear samples of bins that `trans` moves.

    Samples outside the image do not count.

    Args:
        data: Floats of shape `(batch, output_dim * group_size**2, height, width)`. The channels are laid out
            as (output_dim, group_size, group_size).
        rois: Rows of (image, left, top, right, bottom), of shape (regions, 5). They get a zero gradient. A
            region whose index names no image gives zeros.
        trans: Shape `(regions, 2 * classes, part_size, part_size)`. It holds an (x, y) move for each equal
            share of the output's channels, in units of the region's size times `trans_std`.
        spatial_scale: The factor from the coordinates of `rois` to the pixels of `data`, such as 1 / 16.
        output_dim: The number of output channels.
        group_size: The number of score maps along each side.
        pooled_size: The number of bins along each side.
        part_size: The number of moves along each side. 0 means `pooled_size`.
        sample_per_part: The number of samples along each side of a bin.
        trans_std: The factor of the moves. With the default of 0, nothing moves.
        no_trans: Whether there is no `trans` input.

    Returns:
        An array of shape (regions, output_dim, pooled_size, pooled_size).
    """
    require(sample_per_part > 0, f"sample_per_part must be positive, not {sample_per_part}")
    require_length((pooled_size * sample_per_part) ** 2, "a region's number of samples")
    maps, parts = _score_maps(data, output_dim, group_size, pooled_size), part_size or pooled_size
    trans = (
        jnp.zeros((rois.shape[0], 2, parts, parts), maps.dtype) if trans is None else trans.astype(maps.dtype)
    )
    require_images(trans.shape, "trans")
    classes, size = trans.shape[1] // 2, data.shape[2:]
    require(
        at_least(trans.shape[0], rois.shape[0])
        and trans.shape[1:] == (2 * classes, parts, parts)
        and output_dim % classes == 0,
        f"trans must have shape ({rois.shape[0]}, 2 * k, {parts}, {parts}), where k divides output_dim",
    )
    maps = jnp.moveaxis(maps.reshape(*maps.shape[:-1], classes, -1), -2, 3)
    maps = maps.reshape(-1, *maps.shape[-3:])
    part = np.arange(pooled_size, dtype="int32") * parts // pooled_size
    # The axes of the points are (bin row, bin column, class, sample row, sample column).
    grid = np.indices((pooled_size, pooled_size, classes, sample_per_part, sample_per_part), sparse=True)
    own_map = ((grid[0] * pooled_size + grid[1]) * classes + grid[2]).astype("int32")

    def along(axis: int, box: Array, moves: Array) -> tuple[Taps, Array]:
        start, length = _rounded_side(box, axis, spatial_scale)
        move = moves[1 - axis :: 2, part[:, None], part].transpose(1, 2, 0)[..., None, None]
        steps = (grid[axis] + grid[3 + axis] / sample_per_part).astype(box.dtype)
        position = steps * divide(length, pooled_size) + (start - 0.5) + move * trans_std * length
        inside = (position >= -0.5) & (position <= size[axis] - 0.5)
        return clamped_taps(position, size[axis], inside), inside.sum(axis=(3, 4), dtype=box.dtype)

    def pool(image: Array, box: Array, moves: Array) -> Array:
        (rows, down), (columns, across) = along(0, box, moves), along(1, box, moves)
        total = interpolate(maps, image * own_map.size + own_map, rows, columns).sum(axis=(3, 4))
        return divide(total, jnp.maximum(down * across, 1)[..., None]).reshape(
            pooled_size, pooled_size, output_dim
        )

    return _each_region(pool, data, rois, trans[: rois.shape[0]], together=True)
