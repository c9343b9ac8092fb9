"""The functions of `mx.np` that symbols have too. This is `F.np` in a block that is not hybridized."""

from mxjax._core.frontend.numpy import FAMILIES
from mxjax.ndarray.numpy import _internal  # noqa: F401
from mxjax.ndarray.numpy.multiarray import NP

NP.bind(globals(), *FAMILIES)
