"""What `record.py` runs in MXNet and the tests run in mxjax. `mx` is either package."""

from pathlib import Path

import numpy as np

RECORDED = Path(__file__).with_name("recorded.npz")
STEPS, BATCH = 10, 8

COMMON = dict(wd=0.05, rescale_grad=0.5, clip_gradient=0.6)
# By test: MXNet's optimizer, and its arguments.
OPTIMIZERS = {
    "sgd": ("sgd", COMMON),
    "momentum": ("sgd", dict(momentum=0.9, **COMMON)),
    # MXNet's NAG decays its momentum with the weight that it has just overwritten, so this has no decay.
    "nag": ("nag", dict(momentum=0.9, rescale_grad=0.5, clip_gradient=0.6)),
    "signum": ("signum", dict(wd_lh=0.1, **COMMON)),
    "signsgd": ("signum", dict(momentum=0.0, **COMMON)),
    "adam": ("adam", dict(epsilon=1e-2, **COMMON)),
    "adam_resumed": ("adam", dict(begin_num_update=3)),
    "adagrad": ("adagrad", COMMON),
    "group_adagrad": ("group_adagrad", dict(rescale_grad=0.5, clip_gradient=0.6)),
    "rmsprop": ("rmsprop", dict(clip_weights=0.8, **COMMON)),
    "rmsprop_centered": ("rmsprop", dict(centered=True, **COMMON)),
    "ftrl": ("ftrl", dict(lamda1=0.3, **COMMON)),
    "ftml": ("ftml", COMMON),
    "lamb": ("lamb", dict(upper_bound=1.5, **COMMON)),
    "lars": ("lars", dict(momentum=0.9, eta=0.5, **COMMON)),
}
LR_MULT, WD_MULT = {"a_weight": 1.0, "a_bias": 2.0}, {"a_weight": 1.0, "a_bias": 0.5}
HALVING = dict(step=3, factor=0.5, base_lr=0.1)

WARMUP = dict(base_lr=0.1, warmup_steps=3, warmup_begin_lr=0.01)
# By function of mxjax.optax: MXNet's class, and its arguments.
SCHEDULES = {
    "factor_schedule": ("FactorScheduler", dict(step=2, factor=0.5, stop_factor_lr=0.01, **WARMUP)),
    "multi_factor_schedule": (
        "MultiFactorScheduler",
        dict(step=[4, 7], factor=0.1, warmup_mode="constant", **WARMUP),
    ),
    "poly_schedule": ("PolyScheduler", dict(max_update=8, pwr=3, final_lr=0.002, **WARMUP)),
    "cosine_schedule": ("CosineScheduler", dict(max_update=8, final_lr=0.002, **WARMUP)),
}


def weights_and_gradients():
    rng = np.random.RandomState(0)
    weights, *gradients = (
        {name: rng.randn(2, 3).astype("float32") for name in LR_MULT} for _ in range(STEPS + 1)
    )
    return weights, gradients


def network(mx):
    x = mx.sym.var("data")
    for i in (1, 2):
        x = mx.sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=4, no_bias=True, name=f"conv{i}")
        x = mx.sym.Activation(mx.sym.BatchNorm(x, fix_gamma=False, name=f"bn{i}"), act_type="relu")
        x = mx.sym.Pooling(x, kernel=(2, 2), stride=(2, 2), pool_type="max")
    weight = mx.sym.var("fc_weight", lr_mult=0.5)
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(x, weight, num_hidden=3, name="fc"), name="softmax")


NETWORK_SGD = dict(momentum=0.9, wd=0.02, rescale_grad=1 / BATCH)


def batches():
    rng = np.random.RandomState(1)
    labels = rng.randint(0, 3, (STEPS, BATCH)).astype("float32")
    return rng.randn(STEPS, BATCH, 1, 8, 8).astype("float32") + labels[..., None, None, None], labels


def cross_entropy(probabilities, labels):
    return -np.log(np.asarray(probabilities)[np.arange(len(labels)), labels.astype(int)]).mean()
