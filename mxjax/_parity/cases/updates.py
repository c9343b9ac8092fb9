from typing import Any

import numpy as np

from mxjax._parity.case import Case, Draw, positive, real

ANY, SQUARES, HALF = real(2, 3), positive(2, 3), real(2, 3, dtype="float16")
SCALING = dict(rescale_grad=0.8, clip_gradient=0.9)
STEP = dict(SCALING, lr=0.1, wd=0.3)
MOMENTUM = dict(STEP, momentum=0.7)
BETAS = dict(beta1=0.7, beta2=0.8, epsilon=0.1)
ADAMW = dict(BETAS, lr=0.1, wd=0.3, eta=0.5, clip_gradient=0.9)
LAMB = dict(BETAS, **SCALING, t=3, wd=0.3)
TWO = dict(SCALING, num_weights=2)
RATES = dict(lrs=(0.1, 0.2), wds=(0.3, 0.0))
MULTI_ADAMW = dict(BETAS, **RATES, etas=(0.5, 2.0), clip_gradient=0.9, num_weights=2)
MULTI_LAMB = dict(
    BETAS, **SCALING, learning_rates=(0.1, 0.2), wds=(0.3, 0.0), step_count=(1, 4), num_tensors=2
)


def two_weights(dtype: str, *state: Any) -> list[Draw]:
    """The inputs of a `multi_` step. `state` holds a maker of inputs for each state."""
    return [
        x for n in (3, 2) for x in (real(n, dtype=dtype), real(n, dtype=dtype), *(make(n) for make in state))
    ]


def multi_sgd_cases(name: str, inputs: list[Draw], **attrs: Any) -> list[Case]:
    weights = (0, len(inputs) // 2)
    return [
        Case(name, inputs, dict(TWO, **RATES, **attrs), out=weights),
        Case(f"preloaded_{name}", [*inputs, [0.1, 0.2], [0.3, 0]], dict(TWO, **attrs), out=weights),
    ]


def adagrad(weight: np.ndarray, grad: np.ndarray, history: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    grad = np.clip(0.8 * grad, -0.9, 0.9)
    squares = grad**2 if history.shape == grad.shape else (grad**2).mean(1, keepdims=True)
    return weight - 0.1 * grad / np.sqrt(history + squares + 0.2), history + squares


CASES = [
    Case("sgd_update", [ANY, ANY], STEP),
    Case("sgd_update", [HALF, HALF], dict(lr=0.1, wd=0.5, clip_gradient=0)),
    Case("sgd_mom_update", [ANY, ANY, ANY], MOMENTUM),
    Case("nag_mom_update", [ANY, ANY, ANY], MOMENTUM),
    Case("signsgd_update", [ANY, ANY], dict(STEP, rescale_grad=-1)),
    Case("signum_update", [ANY, ANY, ANY], dict(MOMENTUM, wd_lh=0.2)),
    Case("mp_sgd_update", [HALF, HALF, ANY], STEP),
    Case("mp_sgd_mom_update", [HALF, HALF, ANY, ANY], MOMENTUM),
    Case("mp_nag_mom_update", [HALF, HALF, ANY, ANY], dict(MOMENTUM, wd=0)),
    *multi_sgd_cases("multi_sgd_update", two_weights("float32")),
    *multi_sgd_cases("multi_sgd_mom_update", two_weights("float32", real), momentum=0.7),
    *multi_sgd_cases("multi_mp_sgd_update", two_weights("float16", real)),
    *multi_sgd_cases("multi_mp_sgd_mom_update", two_weights("float16", real, real), momentum=0.7),
    Case("adam_update", [ANY, ANY, ANY, SQUARES], dict(STEP, **BETAS)),
    Case("adam_update", [positive(3, dtype="float64")] * 4, dict(lr=0.1)),
    Case("_adamw_update", [ANY, real(2, 3, low=-0.9, high=0.9), ANY, SQUARES, [1]], ADAMW),
    Case("_mp_adamw_update", [HALF, HALF, ANY, SQUARES, ANY, [0.8]], ADAMW),
    Case("_multi_adamw_update", [*two_weights("float32", real, positive), [0.8]], MULTI_ADAMW, out=(0, 4)),
    Case("_multi_adamw_update", [*two_weights("float32", real, positive), [np.inf]], MULTI_ADAMW, out=(0, 4)),
    Case(
        "_multi_mp_adamw_update",
        [*two_weights("float16", real, positive, real), [0.8]],
        MULTI_ADAMW,
        out=(0, 5),
    ),
    Case("lamb_update_phase1", [ANY, ANY, ANY, SQUARES], LAMB),
    Case("lamb_update_phase1", [ANY, ANY, ANY, SQUARES], dict(LAMB, bias_correction=False)),
    Case("lamb_update_phase2", [ANY, ANY, [3], [4]], dict(lr=0.1, upper_bound=2)),
    Case("lamb_update_phase2", [ANY, ANY, [3], [0]], dict(lr=0.1)),
    Case("mp_lamb_update_phase1", [HALF, HALF, ANY, SQUARES, ANY], LAMB),
    Case("mp_lamb_update_phase2", [HALF, ANY, [1], [4], ANY], dict(lr=0.5, lower_bound=3)),
    Case(
        "_multi_lamb_update",
        two_weights("float32", real, positive),
        dict(MULTI_LAMB, upper_bound=1),
        out=(0, 4),
    ),
    Case("_multi_mp_lamb_update", two_weights("float16", real, positive, real), MULTI_LAMB, out=(0, 5)),
    Case(
        "multi_lars",
        [positive(3), [4, 0, 2], [9, 1, 0], positive(3)],
        dict(eta=0.5, eps=0.1, rescale_grad=0.8),
    ),
    Case("rmsprop_update", [ANY, ANY, SQUARES], dict(STEP, gamma1=0.7, epsilon=0.1, clip_weights=1)),
    Case(
        "rmspropalex_update",
        [ANY, ANY, SQUARES, real(2, 3, low=-0.5, high=0.5), ANY],
        dict(STEP, gamma1=0.7, gamma2=0.6, epsilon=0.1, clip_weights=1.5),
    ),
    Case("ftrl_update", [ANY, ANY, ANY, SQUARES], dict(STEP, lamda1=2, beta=0.5)),
    Case(
        "ftml_update",
        [ANY, ANY, SQUARES, SQUARES, ANY],
        dict(BETAS, lr=0.1, t=3, wd=0.3, rescale_grad=0.8, clip_grad=0.9),
    ),
    Case(
        "_sparse_adagrad_update",
        [ANY, ANY, SQUARES],
        dict(SCALING, lr=0.1, epsilon=0.2),
        formula=adagrad,
        state=(2,),
    ),
    Case(
        "_contrib_group_adagrad_update",
        [ANY, ANY, positive(2, 1)],
        dict(SCALING, lr=0.1, epsilon=0.2),
        formula=adagrad,
        state=(2,),
    ),
    Case("reset_arrays", [ANY, HALF], dict(num_arrays=2)),
]
