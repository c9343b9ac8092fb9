import contextlib
import gc
import os
from importlib.metadata import version

import pytest

import mxjax

# Tests compile thousands of tiny programs and run each once, so optimising them is wasted time.
FLAGS = "--xla_backend_optimization_level=0"
if version("jaxlib").startswith("0.10."):  # the last with the older code generator, which is twice as quick
    FLAGS += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", FLAGS)
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")
gc.set_threshold(50_000)  # tracing makes many objects, and each full collection walks all of JAX's caches


def pytest_addoption(parser):
    parser.addoption(
        "--all-cases",
        action="store_true",
        help="run every case in the tests of parity, export, shard_map and symbolic sizes, not a sample",
    )
    parser.addoption(
        "--two-gpus",
        choices=["cpu", "gpu"],
        help="simulate a host with two GPUs, check where each buffer is, and work on the CPU or on gpu(1)",
    )


def pytest_configure(config):
    if config.getoption("--two-gpus"):
        config.pluginmanager.import_plugin("tests.devices.plugin")


@pytest.fixture(scope="session", autouse=True)
def _private_compilation_cache(tmp_path_factory):
    """The command line, run as a process, must not fill the user's own cache."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.mktemp("compiled")))


@pytest.fixture(params=["interpreted", "compiled"])
def back_end(request):
    """Runs a test on each back end."""
    with mxjax.execution(request.param):
        yield request.param


@pytest.fixture
def compiled():
    with mxjax.execution("compiled"):
        yield


@pytest.fixture
def compilations():
    """A context manager whose value lists the XLA programs that are compiled inside it."""
    import jax.monitoring  # only now, as JAX reads the flags above on import

    @contextlib.contextmanager
    def watch():
        seen = []

        def listener(event, duration, **details):
            if event.endswith("backend_compile_duration"):
                seen.append(details.get("fun_name"))

        jax.monitoring.register_event_duration_secs_listener(listener)
        try:
            yield seen
        finally:
            jax.monitoring.unregister_event_duration_listener(listener)

    return watch


@pytest.fixture
def strict_promotion():
    """Forbids JAX's implicit promotion of dtypes and of ranks."""
    import jax  # only now, as JAX reads the flags above on import

    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        yield
