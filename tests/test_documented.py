"""The public classes and functions of Gluon, Module, the optimizers and the iterators each have an example.

`tools/run_examples.py` runs them.
"""

import importlib

import pytest

PACKAGES = [
    "gluon",
    "gluon.contrib.cnn",
    "gluon.contrib.data",
    "gluon.contrib.estimator",
    "gluon.contrib.nn",
    "gluon.contrib.rnn",
    "gluon.data",
    "gluon.data.vision",
    "gluon.data.vision.transforms",
    "gluon.loss",
    "gluon.model_zoo.model_store",
    "gluon.model_zoo.vision",
    "gluon.nn",
    "gluon.rnn",
    "gluon.utils",
    "image.detection",
    "image.iterator",
    "io",
    "lr_scheduler",
    "module",
    "optax",
    "optimizer",
    "rnn.io",
]

WITHOUT_EXAMPLE = {
    "needs published files": {
        "gluon.data.vision": {"MNIST", "FashionMNIST", "CIFAR10", "CIFAR100"},
        "gluon.model_zoo.model_store": {"get_model_file"},
    },
    "is an abstract base, whose docstring names a class with an example": {
        "gluon.contrib.estimator": {
            "TrainBegin",
            "TrainEnd",
            "EpochBegin",
            "EpochEnd",
            "BatchBegin",
            "BatchEnd",
        },
        "io": {"MXDataIter"},
        "module": {"BaseModule"},
    },
    "is defined elsewhere, as os.replace or nd.abs": {
        "gluon.utils": {"replace_file"},
        "optimizer": {"NDabs"},
    },
}


@pytest.mark.parametrize("package", PACKAGES)
def test_each_public_name_has_an_example(package):
    if package == "optax":
        pytest.importorskip("optax")
    module = importlib.import_module(f"mxjax.{package}")
    public = {name: getattr(module, name) for name in module.__all__}
    if package == "image.detection":  # it also lists the augmenters, which are no iterators
        public = {"ImageDetIter": module.ImageDetIter}
    excused = set().union(*(names.get(package, ()) for names in WITHOUT_EXAMPLE.values()))
    assert excused <= public.keys()
    lacking = {
        name for name, value in public.items() if callable(value) and ">>>" not in (value.__doc__ or "")
    }
    assert lacking - excused == set()
