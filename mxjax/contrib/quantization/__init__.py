"""Post-training quantization of symbols and Gluon networks to 8-bit integers."""

from mxjax.contrib.quantization.collectors import (  # noqa: F401
    _get_optimal_threshold,
    _get_optimal_thresholds,
    _LayerHistogramCollector,
    _LayerOutputMinMaxCollector,
    combine_histogram,
)
from mxjax.contrib.quantization.networks import quantize_net, quantize_net_v2
from mxjax.contrib.quantization.symbols import (
    calib_graph,
    quantize_graph,
    quantize_model,
    quantize_model_mkldnn,
)

__all__ = [
    "calib_graph",
    "combine_histogram",
    "quantize_graph",
    "quantize_model",
    "quantize_model_mkldnn",
    "quantize_net",
    "quantize_net_v2",
]
