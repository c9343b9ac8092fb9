import pytest

from mxjax._core import jax_compat


@pytest.fixture(autouse=True)
def _as_an_executable_traces():
    with jax_compat.classic_scan_and_remat():
        yield
