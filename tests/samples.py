"""Sample files, and the damage that tests do to them."""

from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st

MXNET_FILES = Path(__file__).parent / "data" / "mxnet"

IMPOSTORS = {
    "empty": b"",
    "HTML": b"\n\n<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
}
"""What people find in a file's place, by the words that the message should have."""

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

_EXTREMES = [bytes(4), b"\xff" * 4, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\0\0\0\x80"]


@st.composite
def mutations(draw, originals):
    """One of `originals`, with a few stretches overwritten, removed or inserted."""
    data = bytearray(draw(st.sampled_from(originals)))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        new = draw(st.binary(max_size=4) | st.sampled_from(_EXTREMES))
        data[start : start + draw(st.sampled_from([len(new), len(new), 0, 5]))] = new
    return bytes(data)
