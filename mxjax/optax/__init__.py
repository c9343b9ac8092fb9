"""MXNet's optimizers and learning-rate schedules for Optax, on the update operators of `mxjax.ops`."""

from mxjax.optax.optimizers import (
    adagrad,
    adam,
    adamw,
    ftml,
    ftrl,
    group_adagrad,
    lamb,
    lars,
    nag,
    rmsprop,
    sgd,
    signum,
)
from mxjax.optax.schedules import cosine_schedule, factor_schedule, multi_factor_schedule, poly_schedule
from mxjax.optax.transformation import Options, State, multipliers

__all__ = [
    "sgd",
    "nag",
    "signum",
    "adam",
    "adamw",
    "adagrad",
    "group_adagrad",
    "rmsprop",
    "ftrl",
    "ftml",
    "lamb",
    "lars",
    "factor_schedule",
    "multi_factor_schedule",
    "poly_schedule",
    "cosine_schedule",
    "multipliers",
    "Options",
    "State",
]
