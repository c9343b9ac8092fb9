"""What `mx.contrib.amp` has switched on, for the whole process. `nd`, `sym` and hybridized blocks read it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mxjax.amp.scope import Casts

casts: "Casts | None" = None
"""The policy by which the inputs of each call are cast."""
loss_scaler: Any = None
"""Its `loss_scale` multiplies the gradients that loss heads start."""
