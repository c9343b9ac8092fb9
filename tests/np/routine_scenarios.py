"""`np.linalg`, `np.random` and the functions of `mx.np` that search, edit and rank, on arrays and symbols."""

from tests.compat.scenario import numbers

SCENARIOS = {}

# Each takes `F`, a 3 x 3 matrix, a positive vector of 3, and two int64 positions.
EXACT = {
    "norm": lambda F, m, v, i: [
        F.np.linalg.norm(m, *arguments)
        for arguments in (
            *((), ("fro",), ("nuc",), (-2,), (1,), ("inf",), (None, 0), (3, 1, True), ("-inf", 0)),
            *((1, (1, 0)), ("inf", (0, 1), True)),
        )
    ],
    "factorisations": lambda F, m, v, i: [
        *F.np.linalg.svd(m),
        *F.np.linalg.eigh(m, "U"),
        *F.np.linalg.eig(F.np.tril(m)),
        *F.np.linalg.slogdet(m),
        F.np.linalg.eigvalsh(m),
        F.np.linalg.eigvals(F.np.tril(m)),
        F.np.linalg.det(m),
        F.np.linalg.cholesky(F.np.diag(v)),
    ],
    "solvers": lambda F, m, v, i: [
        F.np.linalg.inv(m),
        F.np.linalg.solve(m, v),
        F.np.linalg.pinv(m, 0.5),
        F.np.linalg.pinv(m, v.min() / 9),
        F.np.linalg.tensorinv(m, 1),
        F.np.linalg.tensorsolve(m, v, (0,)),
    ],
    "editing": lambda F, m, v, i: [
        F.np.insert(v, 1, 2.5),
        F.np.insert(m, slice(None, 2), v, 0),
        F.np.insert(m, i, v, 0),
        F.np.delete(m, -1, 1),
        F.np.delete(m, slice(1, None)),
        F.np.delete(m, i, 0),
        F.np.pad(m, ((1, 2), (0, 1))),
        F.np.pad(m, ((1, 0), (0, 2)), "reflect"),
    ],
    "diagonals": lambda F, m, v, i: [
        F.np.diag(m, 1),
        F.np.diagflat(v, -1),
        F.np.diagonal(m, 1, 1, 0),
        F.np.trace(m, -1),
        F.np.tril(m, 1),
    ],
    "counting": lambda F, m, v, i: [
        *F.np.unique(F.np.sign(m), True, True, True),
        F.np.unique(i),
        F.np.bincount(i, minlength=4),
        F.npx.nonzero(m > 0),
        *F.np.histogram(m, 2, (-2, 2)),
    ],
    "numerics": lambda F, m, v, i: [
        F.np.percentile(m, v * 9, 0, keepdims=True),
        F.np.quantile(m, 0.3, interpolation="lower"),
        F.np.diff(m, 2, 0),
        F.np.ediff1d(m, v, 4),
        F.np.polyval(v, m),
        F.np.einsum("ij,j", m, v, optimize=True),
        F.np.hanning(3) + F.np.hamming(3) * F.np.blackman(3) * v,
    ],
}


def samples(F, m, v, i):
    random, more = F.np.random, F.npx.random
    return [
        random.uniform(v, 9, (2, 3), "float16"),
        random.normal(m, v),
        random.rand(2, 0),
        random.lognormal(),
        random.gamma(v, size=(), dtype="float64"),
        random.beta(v, 2),
        random.chisquare(3, 2),
        random.gamma(2),
        *(getattr(random, name)(v) for name in ("exponential", "gumbel", "logistic", "pareto", "power")),
        random.rayleigh(2, 3),
        random.weibull(2, (1, 2)),
        random.randint(5),
        random.choice(5, (2, 2), False),
        random.choice(m, 2, p=v / v.sum()),
        random.multivariate_normal(v, F.np.diag(v), (2,)),
        more.bernoulli(None, v, None, "bool", None, None),
        more.uniform_n(v, 9, 2),
        more.normal_n(batch_shape=(2, 1)),
    ]


def run(mx, function, hybridized):
    class Call(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, *inputs):
            # In a hybridized block, MXNet wants every input used, and a gradient for every operator.
            results = [F.BlockGrad(x.as_nd_ndarray()).as_np_ndarray() for x in function(F, *inputs)]
            return [*results, *(x * 1 for x in inputs)]

    mx.npx.set_np()
    try:
        block = Call()
        block.hybridize(hybridized)
        inputs = mx.np.array(numbers(3, 3)), mx.np.array([2, 1, 3]), mx.np.array([2, 0], "int64")
        return [(x.shape, str(x.dtype), x.asnumpy().astype("float64")) for x in block(*inputs)[:-3]]
    finally:
        mx.npx.reset_np()


for hybridized, kind in ((False, "arrays"), (True, "symbols")):
    for name, function in EXACT.items():
        SCENARIOS[f"{name} of {kind}"] = lambda mx, f=function, h=hybridized: run(mx, f, h)
    SCENARIOS[f"types of samples of {kind}"] = lambda mx, h=hybridized: [x[:2] for x in run(mx, samples, h)]
