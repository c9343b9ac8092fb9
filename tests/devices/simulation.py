"""A host with two GPUs, made of four CPU devices, and a watch on where mxjax puts its buffers.

To mxjax, JAX's first two devices are GPUs and the others are CPUs. So JAX's default device is not that of
`mx.cpu()`, as on a real GPU host. JAX itself sees four CPUs, and compiles for them.
"""

import contextlib
import sys
import traceback

import jax
import numpy as np
from jax._src.interpreters import pxla
from jax._src.lib import xla_client

import mxjax as mx
from mxjax._core import jax_compat
from mxjax._core.eager.cells import Cell, Window
from mxjax._core.eager.handle import Handle
from mxjax._core.sparse.arrays import Sparse
from mxjax.context import _device

GPUS, CPUS = jax.devices()[:2], jax.devices()[2:]
faults = []
"""What the watch has seen go wrong. It does not raise, as the code under test might catch that."""
_platforms = {"gpu": GPUS, "cpu": CPUS}


def install():
    _disguise()
    _watch_arrays()
    _watch_devices()


@contextlib.contextmanager
def posing_as(accelerator, has_cpu=True):
    """Another kind of host: one with TPUs, or one on which `JAX_PLATFORMS` leaves the CPU out."""
    usual = dict(_platforms)
    _platforms.clear()
    _platforms.update({accelerator: GPUS} | ({"cpu": CPUS} if has_cpu else {}))
    _device.cache_clear()
    try:
        yield
    finally:
        _platforms.clear()
        _platforms.update(usual)
        _device.cache_clear()


def _is_ours(frame):
    return frame.f_globals.get("__name__", "").startswith("mxjax.")


def _disguise():
    def only_for_mxjax(real, feigned):
        return lambda *args, **kwargs: (feigned if _is_ours(sys._getframe(1)) else real)(*args, **kwargs)

    def default_backend():
        return next(iter(_platforms))

    def devices(backend=None):
        if (backend := backend or default_backend()) not in _platforms:
            raise RuntimeError(f"Unknown backend {backend}")
        return list(_platforms[backend])

    def local_devices(process_index=None, backend=None):
        return devices(backend)

    def live_arrays(platform=None, every=jax.live_arrays):
        wanted = set(devices(platform))
        return [x for x in every() if x.sharding.device_set & wanted]

    def platform(device):
        return default_backend() if device in GPUS else "cpu"

    for feigned in (default_backend, devices, local_devices, live_arrays):
        setattr(jax, feigned.__name__, only_for_mxjax(getattr(jax, feigned.__name__), feigned))
    jax.Device.platform = property(only_for_mxjax(jax.Device.platform.__get__, platform))


def _report(fault):
    ours = [frame for frame in traceback.extract_stack() if "/site-packages/" not in frame.filename]
    faults.append(f"{fault}\n{''.join(traceback.format_list(ours[-12:-2]))}")


def _name(device):
    return f"gpu({GPUS.index(device)})" if device in GPUS else f"cpu({CPUS.index(device)})"


def _device_for(ctx):
    return CPUS[ctx.device_id % len(CPUS)] if ctx._is_cpu else GPUS[ctx.device_id % len(GPUS)]


def _watch_arrays():
    """Whenever an array is made or written to, its buffers must be where its context says."""
    contexts = {}  # by the id of a cell

    def check(value, ctx):
        for leaf in jax.tree.leaves(value) if isinstance(value, Sparse) else [value]:
            if isinstance(leaf, np.ndarray) and not ctx._is_cpu:
                _report(f"an array of {ctx} is held by NumPy")
            elif isinstance(leaf, jax.Array) and not jax_compat.is_tracing():
                is_concrete = not isinstance(leaf, jax_compat.Tracer)
                if is_concrete and _device_for(ctx) not in (found := leaf.sharding.device_set):
                    _report(f"an array of {ctx} is on {', '.join(map(_name, found))}")

    def after_setting(cls, name, react):
        slot = getattr(cls, name)

        def assign(self, value):
            slot.__set__(self, value)
            react(self, value)

        setattr(cls, name, property(slot.__get__, assign))

    def labelled(array, ctx):
        cell = getattr(array._storage, "cell", array._storage)
        contexts[id(cell)] = ctx
        check(cell.value, ctx)

    def written(cell, value):
        if id(cell) in contexts:
            check(value, contexts[id(cell)])

    def viewed(window, seen):
        written(window.cell, seen[1])

    def new_cell(cell, value, initialize=Cell.__init__):
        contexts.pop(id(cell), None)
        initialize(cell, value)

    Cell.__init__ = new_cell
    after_setting(Handle, "_ctx", labelled)
    after_setting(Cell, "value", written)
    after_setting(Window, "_seen", viewed)


def _watch_devices():
    """A GPU may get a buffer or run a program only for a call that is about that GPU.

    JAX calls a program that it knows straight from C++, so only its first run on a device is seen.
    """

    def touch(devices):
        if (gpus := set(devices) & set(GPUS)) and (named := _devices_of_call()) is not None:
            for device in gpus - named:
                _report(f"work for {', '.join(map(_name, named)) or 'the host'} touched {_name(device)}")

    def run(program, *arguments, real=pxla.ExecuteReplicated.__call__):
        touch(program.xla_executable.local_devices())
        return real(program, *arguments)

    def put(aval, sharding, *arguments, real=xla_client.batched_device_put, **options):
        touch(sharding.device_set)
        return real(aval, sharding, *arguments, **options)

    pxla.ExecuteReplicated.__call__, xla_client.batched_device_put = run, put


def _devices_of_call():
    """The devices that the innermost mxjax function which names any is about. None if JAX is to choose."""
    frame, is_stateful = sys._getframe(), False
    while frame := frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("tests.") and module != __name__:
            break
        if module == "mxjax.gluon.block.pure":  # it gives JAX's arrays, on JAX's default device
            return None
        if _is_ours(frame):
            if named := _named_in(frame):
                return None if _is_transformed(frame) else named
            is_stateful = is_stateful or module.split(".")[1] in _STATEFUL
    return set() if is_stateful and not _is_transformed(sys._getframe()) else None


_STATEFUL = ("ndarray", "symbol", "gluon", "module", "executor", "optimizer", "io", "image", "kvstore")


def _is_transformed(frame):
    """Whether a test has called `frame` under one of JAX's transformations, which then chooses the device."""
    modules = [each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame)]
    stack = [module.split(".")[0] for module in modules if module != __name__]
    return "tests" in stack and "jax" in stack[stack.index("tests") :]


def _named_in(frame):
    values = list(frame.f_locals.values())
    if frame.f_code is mx.Model.__call__.__code__:
        weights = jax.tree.leaves(frame.f_locals["self"].params)
        return {device for x in weights if not isinstance(x, jax_compat.Tracer) for device in x.devices()}
    if not frame.f_globals["__name__"].startswith("mxjax.loader"):  # whose arrays are only data to copy
        values += [getattr(x, "_ctx", None) for x in values if isinstance(x, Handle)]
    return {_device_for(x) for x in values if isinstance(x, mx.Context)}
