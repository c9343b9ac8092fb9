"""MXNet's build features, as far as they describe mxjax."""

from collections import OrderedDict
from typing import NamedTuple

from mxjax._core.errors import require, suggestion
from mxjax._core.runtime.devices import devices_of

__all__ = ["Feature", "Features", "feature_list"]

_NAMES = """
    CUDA CUDNN NCCL CUDA_RTC TENSORRT CPU_SSE CPU_SSE2 CPU_SSE3 CPU_SSE4_1 CPU_SSE4_2 CPU_SSE4A CPU_AVX
    CPU_AVX2 OPENMP SSE F16C JEMALLOC BLAS_OPEN BLAS_ATLAS BLAS_MKL BLAS_APPLE LAPACK MKLDNN OPENCV CAFFE
    PROFILER DIST_KVSTORE CXX14 INT64_TENSOR_SIZE SIGNAL_HANDLER DEBUG TVM_OP
"""


class Feature(NamedTuple):
    name: str
    enabled: bool

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    """Every feature. Those that name one of MXNet's own libraries or compiler flags are off."""
    enabled = {"LAPACK", "DIST_KVSTORE", "PROFILER", *(["CUDA"] if devices_of("gpu") else [])}
    return [Feature(name, name in enabled) for name in _NAMES.split()]


class Features(OrderedDict[str, Feature]):
    """`feature_list` by name."""

    def __init__(self) -> None:
        super().__init__((feature.name, feature) for feature in feature_list())

    def __repr__(self) -> str:
        return str(list(self.values()))

    def is_enabled(self, feature_name: str) -> bool:
        name = feature_name.upper()
        require(name in self, f"feature {name!r} is unknown{suggestion(name, self)}")
        return self[name].enabled
