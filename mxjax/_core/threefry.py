"""JAX's default random generator, partitionable Threefry-2x32, in NumPy. A key is two uint32 words."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

_WORD = 0xFFFFFFFF
_PARITY = 0x1BD11BDA
_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_SHIFTS = [[(np.array(r, np.uint32), np.array(32 - r, np.uint32)) for r in four] for four in _ROTATIONS]
CHUNK = 1 << 15
"""How many values are worked on at a time, so that they stay in the cache."""
_FEW = 64
"""Up to so many counters, Python's integers are quicker than NumPy's arrays."""


def _hash_integers(key: np.ndarray, counters: int, ones: int = 1) -> tuple[int, int]:
    """Hash counters below 2**32 that lie side by side, in the 64-bit lanes where `ones` has a 1."""
    a, b = key.tolist()
    a, b, c, mask = a * ones, b * ones, (a ^ b ^ _PARITY) * ones, _WORD * ones
    x, y = a, (counters + b) & mask
    for step in range(5):
        for bits in _ROTATIONS[step & 1]:
            x += y  # the carries stay in the upper half of each lane
            y = ((y << bits | y >> 32 - bits) ^ x) & mask
        a, b, c = b, c, a
        x, y = (x + a) & mask, (y + b + (step + 1) * ones) & mask
    return x, y


def threefry2x32(key: Any, high: Any, low: Any) -> tuple[np.ndarray, np.ndarray]:
    """Hash the counters with the words `high` and `low`. These and the key's two words broadcast."""
    a, b = np.asarray(key[0], np.uint32), np.asarray(key[1], np.uint32)
    c = a ^ b ^ np.uint32(_PARITY)
    x, y, spare = (np.empty(np.broadcast(a, b, high, low).shape, np.uint32) for _ in range(3))
    np.add(high, a, x)
    np.add(low, b, y)
    for step in range(5):
        for left, right in _SHIFTS[step & 1]:
            x += y
            np.left_shift(y, left, spare)
            y >>= right
            y |= spare
            y ^= x
        a, b, c = b, c, a
        x += a
        y += np.add(b, step + 1, dtype=np.uint32)
    return x, y


def _hash_range(key: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """Hash a range of counters that share their high word."""
    count = stop - start
    if stop > _FEW:
        low = start & _WORD
        return threefry2x32(key, np.uint32(start >> 32), np.arange(low, low + count, dtype=np.uint32))
    counters = int.from_bytes(np.arange(start, stop, dtype="<u8").tobytes(), "little")
    x, y = _hash_integers(key, counters, ((1 << 64 * count) - 1) // ((1 << 64) - 1))
    words = np.frombuffer((x | y << 32).to_bytes(8 * count, "little"), "<u4")
    return words[::2], words[1::2]


def fold_in(key: np.ndarray, data: int) -> np.ndarray:
    """The key that `jax.random.fold_in` gives. It is also row `data` of `split`."""
    return np.array(_hash_integers(key, int(data) & _WORD), np.uint32)


def split(key: np.ndarray, count: int = 2) -> np.ndarray:
    """The keys that `jax.random.split` gives, one to a row."""
    keys = np.empty((count, 2), np.uint32)
    keys[:, 0], keys[:, 1] = _hash_range(key, 0, count)
    return keys


def random_bits(key: np.ndarray, bit_width: int, shape: Sequence[int]) -> np.ndarray:
    """The unsigned integers of 8, 16, 32 or 64 bits that `jax.random.bits` gives."""
    size = math.prod(shape)
    bits = np.empty(size, f"u{bit_width // 8}")
    for start in range(0, size, CHUNK):
        x, y = _hash_range(key, start, min(start + CHUNK, size))
        if bit_width == 64:
            np.bitwise_or(x.astype(np.uint64) << np.uint64(32), y, bits[start : start + CHUNK])
        else:
            np.bitwise_xor(x, y, bits[start : start + CHUNK], casting="unsafe")
    return bits.reshape(shape)


# The polynomials of M. Giles, "Approximating the erfinv function", highest power first.
_CENTRE = (
    *(2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087),
    *(-0.00125372503, -0.00417768164, 0.246640727, 1.50140941),
)
_TAILS = (
    *(-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773),
    *(-0.0076224613, 0.00943887047, 1.00167406, 2.83297682),
)


def polynomial(coefficients: Sequence[float], x: np.ndarray) -> np.ndarray:
    """Evaluate by Horner's rule, in the dtype of `x`. The highest power comes first."""
    total = x * coefficients[0]
    for coefficient in coefficients[1:-1]:
        total += coefficient
        total *= x
    total += coefficients[-1]
    return total


def erf_inv(x: np.ndarray) -> np.ndarray:
    """The inverse error function of float32 values, by the formula of JAX 0.12.

    The last bit may differ from XLA's. JAX 0.10 is less exact near 1, by up to 6 parts in a million.
    """
    flat = x.reshape(-1)
    result = np.empty_like(flat)
    with np.errstate(all="ignore"):
        for start in range(0, flat.size, CHUNK):
            part = flat[start : start + CHUNK]
            w = -np.log((1 - part) * (1 + part))
            factor = polynomial(_CENTRE, w - 2.5)
            (far,) = (w >= 5).nonzero()
            if far.size:
                factor[far] = np.where(w[far] == np.inf, np.inf, polynomial(_TAILS, np.sqrt(w[far]) - 3))
            np.multiply(factor, part, result[start : start + CHUNK])
    return result.reshape(x.shape)
