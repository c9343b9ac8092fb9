# Written by tools/generate.py from the operator registry. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Seq
from typing import Any as _Any

import jax as _jax

from mxjax.symbol import Symbol as _Array

_In = _Array | None
_Number = float | _jax.Array
_Ints = int | _Seq[int] | None

__all__ = ['adjust_lighting', 'crop', 'flip_left_right', 'flip_top_bottom', 'normalize', 'random_brightness', 'random_color_jitter', 'random_contrast', 'random_flip_left_right', 'random_flip_top_bottom', 'random_hue', 'random_lighting', 'random_saturation', 'resize', 'to_tensor']

def adjust_lighting(data: _In = ..., alpha: _Any = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: "Add `alpha` times the three principal components of ImageNet's colors, as AlexNet does."
def crop(data: _In = ..., x: int = ..., y: int = ..., width: int = ..., height: int = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Cut a rectangle out of an image or a batch of images.'
def flip_left_right(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Reverse the columns of an image.'
def flip_top_bottom(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Reverse the rows of an image.'
def normalize(data: _In = ..., mean: _Any = ..., std: _Any = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Compute `(data - mean) / std` for each channel of an image.'
def random_brightness(data: _In = ..., min_factor: float = ..., max_factor: float = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Multiply an image by one random factor.'
def random_color_jitter(data: _In = ..., brightness: float = ..., contrast: float = ..., saturation: float = ..., hue: float = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: "Change an image's brightness, contrast, saturation and hue at random, and in a random order."
def random_contrast(data: _In = ..., min_factor: float = ..., max_factor: float = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: "Multiply each value's distance from the image's mean grey by one random factor."
def random_flip_left_right(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Reverse the columns of an image, half of the time.'
def random_flip_top_bottom(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Reverse the rows of an image, half of the time.'
def random_hue(data: _In = ..., min_factor: float = ..., max_factor: float = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: "Rotate an image's hues by a random fraction of a full turn."
def random_lighting(data: _In = ..., alpha_std: _Number = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Apply `image_adjust_lighting` with a random `alpha`.'
def random_saturation(data: _In = ..., min_factor: float = ..., max_factor: float = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: "Multiply each value's distance from its pixel's grey by one random factor."
def resize(data: _In = ..., size: _Ints = ..., keep_ratio: bool = ..., interp: int = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Resize an image or a batch of images as OpenCV does.'
def to_tensor(data: _In = ..., name: _Any = ..., attr: _Any = ..., out: _Any = ..., **kwargs: _Any) -> _Array: 'Turn an image or a batch with values up to 255 into float32 up to 1, with channels before height.'
