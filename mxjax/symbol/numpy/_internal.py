"""The operators whose names begin with `_npi_`, on `_Symbol`s."""

from mxjax.symbol.numpy._symbol import SYM_NP as _SYM_NP

_SYM_NP.populate(globals(), "npi")
