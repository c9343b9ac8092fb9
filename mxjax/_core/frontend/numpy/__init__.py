"""The functions of `mx.np`, each written once for arrays and for symbols.

A function takes the front end first, as `F`, and is listed in its module's `__all__`:

    def tril(F: NumpyFrontEnd, m: Any, k: int = 0) -> Any:
        return F.invoke("_npi_tril", m, k=k)

Where MXNet's function is the bare operator, `**kwargs` passes on its `name`, `attr` and `out`.
`F.bind` makes a namespace from such modules. Those in `FAMILIES` make `nd.np` and `sym.np`.
"""

from mxjax._core.frontend.numpy import (
    creation,
    editing,
    elementwise,
    joining,
    numerics,
    products,
    reductions,
    shapes,
)

FAMILIES = (creation, editing, elementwise, joining, numerics, products, reductions, shapes)
