"""What the machine has: its processor, its GPU, and the libraries for the baselines."""

import functools
import os
import platform
import subprocess
import sys
from importlib.metadata import version

from measure import environment


@functools.cache
def processor() -> tuple[str, set[str]]:
    import cpuinfo

    info = cpuinfo.get_cpu_info()
    return info.get("brand_raw", platform.machine()), set(info.get("flags", ()))


def has_bfloat16() -> bool:
    return bool(processor()[1] & {"avx512_bf16", "amx_bf16", "bf16"})


@functools.cache
def gpu() -> str:
    """The name of the CUDA device that JAX finds, if any."""
    command = [sys.executable, "-c", "import jax; print(jax.devices()[0].device_kind)"]
    return subprocess.run(command, env=environment("cuda"), capture_output=True, text=True).stdout.strip()


def description(on_gpu: bool) -> str:
    name, flags = processor()
    vectors = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else platform.machine()
    return (
        f"{gpu() + ' and ' if on_gpu else ''}{os.cpu_count()} cores of {name} ({vectors}), "
        f"{platform.system()}, Python {platform.python_version()}, JAX {version('jax')}"
    )


def lacking(baseline: str, mxnet: str | None) -> str | None:
    """Why a baseline cannot run, if it cannot."""
    needs = [(baseline.partition(".")[0], sys.executable)]
    if baseline == "onnxruntime":
        needs.append(("onnx", mxnet))
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
    for package, python in needs:
        if subprocess.run([python, "-c", probe, package]).returncode:
            return f"{python} has no {package}"
    return None
