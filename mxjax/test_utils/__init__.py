"""MXNet's helpers for tests: comparisons, random arrays, and checks of symbols and samplers."""

import json
import logging
import numbers
import os
import struct
import sys
import time
import traceback
from collections import OrderedDict

import numpy as np
import numpy.random as rnd
import numpy.testing as npt
import scipy.stats as ss

import mxjax as mx
from mxjax.context import Context, current_context
from mxjax.ndarray import array
from mxjax.runtime import Features
from mxjax.symbol import Symbol
from mxjax.test_utils import arrays, comparison, downloads, harness, sparse, statistics, symbolic, training
from mxjax.test_utils.arrays import *  # noqa: F403
from mxjax.test_utils.comparison import *  # noqa: F403
from mxjax.test_utils.downloads import *  # noqa: F403
from mxjax.test_utils.harness import *  # noqa: F403
from mxjax.test_utils.sparse import *  # noqa: F403
from mxjax.test_utils.statistics import *  # noqa: F403
from mxjax.test_utils.symbolic import *  # noqa: F403
from mxjax.test_utils.training import *  # noqa: F403
from mxjax.util import use_np

# Tests written for MXNet get these from `import *`.
__all__ = [
    "mx",
    "np",
    "npt",
    "rnd",
    "ss",
    "Context",
    "Features",
    "Symbol",
    "array",
    "current_context",
    "use_np",
]
__all__ += ["json", "logging", "numbers", "os", "struct", "sys", "time", "traceback", "OrderedDict"]
__all__ += arrays.__all__
__all__ += comparison.__all__
__all__ += downloads.__all__
__all__ += harness.__all__
__all__ += sparse.__all__
__all__ += statistics.__all__
__all__ += symbolic.__all__
__all__ += training.__all__
