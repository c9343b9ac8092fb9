"""Running measures of a model's predictions. They compute on the host, with NumPy."""

from mxjax import ndarray  # noqa: F401  (GluonTS imports it from here)
from mxjax.metric import base, classification, regression
from mxjax.metric.base import *  # noqa: F403
from mxjax.metric.classification import *  # noqa: F403
from mxjax.metric.regression import *  # noqa: F403

__all__: list[str] = []
__all__ += base.__all__
__all__ += classification.__all__
__all__ += regression.__all__
