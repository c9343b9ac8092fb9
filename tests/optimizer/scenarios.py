"""Optimizers and schedules."""

from functools import partial

from tests.compat.scenario import numbers

COMMON = dict(learning_rate=0.1, wd=0.2, rescale_grad=0.8, clip_gradient=1.2)
NAMES = {0: "fc_weight", 1: "fc_bias"}


def train(
    mx, name, dtype="float32", schedule=False, weight_stype="default", grad_stype="default", **settings
):
    if schedule:
        settings["lr_scheduler"] = mx.lr_scheduler.FactorScheduler(2, 0.5)
    optimizer = mx.optimizer.create(name, param_idx2name=NAMES, **COMMON | settings)
    optimizer.set_lr_mult({"fc_bias": 2})
    updater = mx.optimizer.get_updater(optimizer)
    weights = [mx.nd.array(numbers(3, 2, seed=i), dtype=dtype).tostype(weight_stype) for i in NAMES]
    for step in range(4):
        grads = [numbers(3, 2, seed=10 * step + i + 2) for i in NAMES]
        if grad_stype != "default":
            for grad in grads:
                grad[step % 2] = 0
        updater(list(NAMES), [mx.nd.array(x, dtype=dtype).tostype(grad_stype) for x in grads], weights)
    return weights, updater.states, optimizer.num_update, optimizer.learning_rate


HALF = dict(dtype="float16", multi_precision=True)
SPARSE = dict(weight_stype="row_sparse", grad_stype="row_sparse")
TRAININGS = [
    ("sgd", {}),
    ("sgd", dict(momentum=0.9, schedule=True)),
    ("sgd", dict(momentum=0.9, dtype="float64")),
    ("sgd", dict(momentum=0.9, **HALF)),
    ("sgd", HALF),
    ("sgd", dict(grad_stype="row_sparse")),
    ("sgd", dict(momentum=0.9, **SPARSE)),
    ("sgd", dict(momentum=0.9, lazy_update=False, **SPARSE)),
    ("nag", {}),
    ("nag", dict(momentum=0.9, wd=0)),
    ("signum", dict(wd_lh=0.1)),
    ("signum", dict(momentum=0)),
    ("dcasgd", dict(lamda=0.5)),
    ("test", {}),
    ("adam", dict(begin_num_update=5, schedule=True)),
    ("adam", HALF),
    ("adam", SPARSE),
    ("adam", dict(grad_stype="row_sparse")),
    ("adamax", {}),
    ("nadam", dict(epsilon=0.1)),
    ("adagrad", {}),
    ("adagrad", dict(wd=0, **SPARSE)),
    ("groupadagrad", dict(wd=0)),
    ("groupadagrad", dict(wd=0, **SPARSE)),
    ("adadelta", {}),
    ("adadelta", dict(grad_stype="row_sparse")),
    ("rmsprop", dict(clip_weights=1)),
    ("rmsprop", dict(centered=True)),
    ("ftrl", dict(lamda1=0.5, schedule=True)),
    ("ftrl", SPARSE),
    ("ftml", {}),
    ("lamb", dict(upper_bound=2)),
    ("lamb", dict(bias_correction=False, lower_bound=3)),
    ("lars", dict(eta=0.5)),
    ("lars", dict(momentum=0.9, eta=0.5, eps=0.1, schedule=True)),
    ("lars", dict(momentum=0.9, eta=0.5, **SPARSE)),
    ("lbsgd", dict(momentum=0.9, batch_scale=2, updates_per_epoch=2, warmup_strategy="sqrt", schedule=True)),
    ("lbsgd", dict(batch_scale=3, updates_per_epoch=2, begin_epoch=1)),
    ("lbsgd", dict(warmup_strategy="lars")),
]


def rates(mx, name, *arguments, **settings):
    schedule = getattr(mx.lr_scheduler, name)(*arguments, base_lr=1.0, **settings)
    return [float(schedule(step)) for step in (0, 1, 2, 3, 4, 5, 8, 9, 20, 4)], schedule.base_lr


def multipliers(mx):
    tagged = mx.sym.var("a_bias", lr_mult=3, wd_mult=4) + mx.sym.var("b_weight", lr_mult=5)
    names = dict(enumerate(["a_bias", "b_weight", "c_gamma", "d_beta", "e"]))
    optimizer = mx.optimizer.SGD(learning_rate=1, wd=1, sym=tagged, param_idx2name=names)
    before = optimizer._get_lrs(list(names)), optimizer._get_wds(list(names))
    optimizer.set_lr_mult({"b_weight": 6, 2: 7})
    optimizer.set_wd_mult({"e": 8})
    return before, optimizer._get_lrs(list(names)), optimizer._get_wds(list(names))


def label(name, settings):
    return "-".join([name, *(f"{key}={value}" for key, value in settings.items())])


SCENARIOS = {label(name, settings): partial(train, name=name, **settings) for name, settings in TRAININGS} | {
    "multipliers": multipliers,
    "factor": lambda mx: rates(mx, "FactorScheduler", 2, 0.5, 0.01, warmup_steps=2, warmup_begin_lr=0.1),
    "multi_factor": lambda mx: rates(mx, "MultiFactorScheduler", [3, 5, 6], 0.5),
    "poly": lambda mx: rates(mx, "PolyScheduler", 9, pwr=3, final_lr=0.1, warmup_steps=3),
    "cosine": lambda mx: rates(mx, "CosineScheduler", 10, warmup_steps=2, warmup_mode="constant"),
}
