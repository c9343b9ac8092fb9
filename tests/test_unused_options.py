"""Options that MXNet passes over in silence. Programs rely on that, so they warn and do not raise."""

import warnings

import pytest

import mxjax as mx
from tests.pictures import boxes, save_records

DATA = mx.sym.var("data")
FC = mx.sym.FullyConnected(DATA, num_hidden=1, no_bias=True, name="fc")
TWO_BIT = {"type": "2bit"}


def bound(module=None, **options):
    module = module or mx.mod.Module(FC, label_names=None)
    module.bind([("data", (1, 2))], **options)
    return module


def ready(**options):
    module = bound(mx.mod.Module(FC, label_names=None, **options))
    module.init_params(mx.init.One())
    return module


def chain():
    second = mx.mod.Module(DATA * mx.sym.var("gain", shape=(1, 1)), label_names=None)
    return bound(
        mx.mod.SequentialModule().add(mx.mod.Module(FC, label_names=None)).add(second, auto_wiring=True)
    )


def weights(*others):
    return {"fc_weight": mx.nd.ones((1, 2))} | {name: mx.nd.ones((1, 1)) for name in others}


def compressing_trainer():
    weight = mx.gluon.Parameter("weight", shape=(1,))
    weight.initialize(mx.init.One())
    mx.gluon.Trainer([weight], "sgd", compression_params=TWO_BIT).step(1, ignore_stale_grad=True)


@pytest.mark.parametrize(
    ("words", "call"),
    [
        (
            "type_dict .* dta; did you mean data",
            lambda: FC.simple_bind(mx.cpu(), "null", {"dta": "float16"}, data=(1, 2)),
        ),
        ("stype_dict .* dta", lambda: FC.simple_bind(mx.cpu(), stype_dict={"dta": "csr"}, data=(1, 2))),
        ("grad_req .* weight", lambda: FC.simple_bind(mx.cpu(), {"weight": "write"}, data=(1, 2))),
        ("args_grad .* dta", lambda: DATA.bind(mx.cpu(), [mx.nd.ones(1)], {"dta": mx.nd.ones(1)})),
        ("ignores axis", lambda: mx.sym.relu(DATA, axis=1)),
        ("grad_req .* weight", lambda: bound(grad_req={"weight": "null"})),
        ("allow_extra.* old", lambda: bound().set_params(weights("old"), {})),
        ("allow_extra.*unused: old$", lambda: chain().set_params(weights("gain", "old"), {})),
        ("optimizer_params", lambda: ready().init_optimizer(None, mx.optimizer.SGD(), {"wd": 1})),
        ("compression_params", lambda: ready(compression_params=TWO_BIT).init_optimizer()),
        ("compression_params", compressing_trainer),
    ],
)
def test_an_option_without_effect_warns_once(words, call):
    with pytest.warns(UserWarning, match=words) as caught:
        call()
    assert len(caught) == 1


def test_options_that_have_their_effect_do_not_warn():
    with warnings.catch_warnings(action="error"):
        bound().set_params(weights("old"), {}, allow_extra=True)
        chain().set_params(weights("gain"), {})
        ready().init_optimizer(None, mx.optimizer.SGD())
        assert mx.sym.relu(DATA, lr_mult=2, attr={"note": "a"}).attr("lr_mult") == "2"


def test_the_detection_iterator_tells_its_own_options_from_others(tmp_path):
    options = dict(**save_records(tmp_path, boxes), data_shape=(3, 8, 6), batch_size=1)
    with pytest.warns(UserWarning, match="no option rand_crop,"):
        mx.io.ImageDetRecordIter(**options, rand_crop=True, min_crop_scales=0.3, max_random_hue=18)
