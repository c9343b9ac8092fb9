"""MXNet's helpers for tests: comparisons, random arrays, and checks of symbols and samplers."""

import numpy as np
import numpy.random as rnd

import mxjax as mx
from mxjax.test_utils import arrays, comparison, harness, sparse, statistics, symbolic, training
from mxjax.test_utils.arrays import *  # noqa: F403
from mxjax.test_utils.comparison import *  # noqa: F403
from mxjax.test_utils.harness import *  # noqa: F403
from mxjax.test_utils.sparse import *  # noqa: F403
from mxjax.test_utils.statistics import *  # noqa: F403
from mxjax.test_utils.symbolic import *  # noqa: F403
from mxjax.test_utils.training import *  # noqa: F403

__all__ = ["mx", "np", "rnd"]  # tests written for MXNet get these three from `import *`
__all__ += arrays.__all__
__all__ += comparison.__all__
__all__ += harness.__all__
__all__ += sparse.__all__
__all__ += statistics.__all__
__all__ += symbolic.__all__
__all__ += training.__all__
