"""Each loss's value and gradient."""

from tests.compat.scenario import named_array

GIVEN = {
    "classes": [2, 0, 1],
    "signs": [[1, -1, 1, 1], [-1, -1, 1, -1], [1, 1, -1, -1]],
    "pairs": [1, -1, -1],
    "counts": [[1, 2, 3, 1], [5, 1, 2, 2], [1, 1, 4, 7]],
    "rows": [[0.5], [0], [2]],
    "columns": [[0.5, 1, 2, 3]],
    "text": [[0, 1], [1, -1]],
    "text_by_time": [[0, 1], [1, -1]],
    "steps": [4, 3],
    "letters": [2, 1],
}


def array(mx, name):
    if name in GIVEN:
        return mx.nd.array(GIVEN[name])
    shape = {"flat": (12,), "sounds": (2, 4, 3), "sounds_by_time": (4, 2, 3)}.get(name, (3, 4))
    return None if name == "-" else named_array(mx, name, shape, *((0.05, 0.95) if name in "pq" else (-2, 2)))


def loss(kind, inputs, **options):
    def scenario(mx):
        block, arrays = getattr(mx.gluon.loss, kind)(**options), [array(mx, x) for x in inputs.split()]
        if "compute_full" in options:  # MXNet can neither trace nor differentiate it
            return block(*arrays)
        if kind != "SDMLLoss":  # nor trace this
            block.hybridize()
        arrays[0].attach_grad()
        with mx.autograd.record():
            value = block(*arrays)
        value.backward()
        return {"repr": repr(block), "name": block.name, "value": value, "gradient": arrays[0].grad}

    return scenario


SCENARIOS = {
    "l2": loss("L2Loss", "x flat rows", weight=3.0),
    "l1_by_column": loss("L1Loss", "x y", batch_axis=1),
    "huber": loss("HuberLoss", "x y", rho=1.5),
    "hinge": loss("HingeLoss", "x signs", margin=0.5),
    "squared_hinge": loss("SquaredHingeLoss", "x signs"),
    "logistic": loss("LogisticLoss", "x signs"),
    "logistic_binary": loss("LogisticLoss", "x p", label_format="binary"),
    "sigmoid_weighted": loss("SigmoidBCELoss", "x p rows columns"),
    "sigmoid_of_probabilities": loss("SigmoidBCELoss", "p q - columns", from_sigmoid=True),
    "softmax": loss("SoftmaxCELoss", "x classes rows"),
    "softmax_dense": loss("SoftmaxCELoss", "x p", sparse_label=False, from_logits=True),
    "kl": loss("KLDivLoss", "x p", from_logits=False, axis=0),
    "ctc": loss("CTCLoss", "sounds text steps letters", weight=2),
    "ctc_by_time": loss("CTCLoss", "sounds_by_time text_by_time", layout="TNC", label_layout="TN"),
    "triplet": loss("TripletLoss", "x y flat", margin=4),
    "poisson": loss("PoissonNLLLoss", "x counts rows"),
    "poisson_full": loss("PoissonNLLLoss", "p counts", from_logits=False, compute_full=True),
    "cosine": loss("CosineEmbeddingLoss", "x y pairs", margin=-0.25),
    "sdml": loss("SDMLLoss", "x y", smoothing_parameter=0.2),
}
