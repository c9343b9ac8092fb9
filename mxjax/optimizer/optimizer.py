"""The optimizers under the module path that MXNet gives them."""

from mxjax.ndarray.op import abs as NDabs
from mxjax.optimizer.adaptive import FTML, AdaDelta, AdaGrad, Adam, Adamax, Ftrl, Nadam, RMSProp
from mxjax.optimizer.base import Optimizer
from mxjax.optimizer.descent import DCASGD, NAG, SGD, SGLD, Signum, Test, ccSGD
from mxjax.optimizer.large_batch import LAMB, LARS, LBSGD
from mxjax.optimizer.updater import Updater, get_updater

__all__ = [
    "Optimizer",
    "Updater",
    "create",
    "register",
    "get_updater",
    "NDabs",
    "SGD",
    "ccSGD",
    "NAG",
    "Signum",
    "DCASGD",
    "SGLD",
    "Test",
    "LAMB",
    "LARS",
    "LBSGD",
    "Adam",
    "Adamax",
    "Nadam",
    "AdaGrad",
    "AdaDelta",
    "RMSProp",
    "Ftrl",
    "FTML",
]

create = Optimizer.create_optimizer
register = Optimizer.register
