import numpy as np
import pytest

import mxjax
from mxjax import MXNetError, demo
from mxjax._core.formats import params
from mxjax._core.formats.params import SparseRecord
from mxjax._core.graph.serialization import to_json
from tests.loader.graphs import dense, op
from tests.samples import MXNET_FILES

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SYMBOL = MXNET_FILES / "gluon_1.9.1-symbol.json"
WEIGHTS = params.load(MXNET_FILES / "gluon_1.9.1-0000.params")
EXPECTED = np.load(MXNET_FILES / "gluon_1.9.1.expected.npz")


def assert_gives(model, expected=EXPECTED):
    np.testing.assert_allclose(model(data=expected["input:data"])[0], expected["output:0"], atol=2e-6)


def saved(tmp_path, arrays):
    params.save(tmp_path / "edited.params", arrays)
    return tmp_path / "edited.params"


@pytest.mark.parametrize(
    "path", sorted(MXNET_FILES.glob("[cg][kl]*-symbol.json")), ids=lambda path: path.stem
)
def test_a_checkpoint_gives_the_output_of_the_release_that_wrote_it(path):
    prefix = str(path).removesuffix("-symbol.json")
    assert_gives(mxjax.load(prefix), np.load(f"{prefix}.expected.npz"))


def test_a_graph_of_0_8_gains_its_auxiliary_states():
    model = mxjax.load(
        MXNET_FILES / "rewritten_0.8_style-symbol.json", MXNET_FILES / "ckpt_0.9.5-0001.params"
    )
    assert_gives(model, np.load(MXNET_FILES / "ckpt_0.9.5.expected.npz"))


@pytest.mark.parametrize("tuned", [True, False])
def test_the_bundled_classifier_gives_mxnets_output(tuned):
    samples = demo.samples()
    (output,) = mxjax.load(demo.PREFIX, tuned=tuned)(samples.data)
    np.testing.assert_allclose(output, samples.mxnet_output, atol=1e-5)
    assert sum(path.stat().st_size for path in demo.PREFIX.parent.glob("*.*")) < 200_000


def test_weights_may_be_given_without_their_prefixes():
    model = mxjax.load(SYMBOL, {name[4:]: array for name, array in WEIGHTS.items()})
    assert {f"aux:{name}" for name in model.state} == {name for name in WEIGHTS if name.startswith("aux:")}
    assert_gives(model)


def test_arrays_that_the_graph_lacks_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="edited.params has arrays that the graph does not use: head_bias"):
        assert_gives(mxjax.load(SYMBOL, saved(tmp_path, WEIGHTS | {"arg:head_bias": np.ones(2)})))


def test_a_stored_input_buffer_is_not_taken_for_a_weight(tmp_path):
    assert_gives(mxjax.load(SYMBOL, saved(tmp_path, WEIGHTS | {"arg:data": np.ones(2)})))


@pytest.mark.parametrize("key", [next(iter(WEIGHTS)), list(WEIGHTS)[-1]])
def test_a_missing_weight_is_not_called_an_input(key, tmp_path):
    with pytest.warns(UserWarning, match=f"missing from .*edited.params: {key[4:]}"):
        model = mxjax.load(SYMBOL, saved(tmp_path, {name: x for name, x in WEIGHTS.items() if name != key}))
    assert (model.input_names, model.missing_weights) == (("data",), (key[4:],))
    with pytest.raises(MXNetError, match=f"missing from the checkpoint: {key[4:]}"):
        model(EXPECTED["input:data"])
    (output,) = model(EXPECTED["input:data"], **{key[4:]: WEIGHTS[key]})
    np.testing.assert_allclose(output, EXPECTED["output:0"], atol=2e-6)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (MXNET_FILES / "gluon_save_parameters_1.9.1.params", "block paths, as Gluon's save_parameters"),
        (MXNET_FILES / "ckpt_1.9.1-0001.params", "the weights of another model"),
        (MXNET_FILES / "list_1.9.1.params", "without names"),
        ({"arg:w": 1, "w": 2}, "two arrays for 'w'"),
        ([np.ones(1)], "not list"),
    ],
)
def test_the_wrong_weights_get_their_cause(weights, message):
    with pytest.raises(MXNetError, match=message):
        mxjax.load(SYMBOL, weights)


def test_a_symbol_alone_loads_only_if_it_needs_no_weights(tmp_path):
    path = tmp_path / "x-symbol.json"
    path.write_text(to_json(op("negative", "x")))
    assert mxjax.load(path)([1, 2])[0].tolist() == [-1, -2]
    path.write_text(to_json(dense()))
    with pytest.raises(MXNetError, match=r"found no \.params file for .*x-symbol\.json"):
        mxjax.load(path)


def test_sparse_weights_stay_sparse(tmp_path):
    (tmp_path / "x.json").write_text(to_json(dense()))
    weight = SparseRecord("row_sparse", (2, 2), np.float32([[3, 4]]), np.array([1]))
    model = mxjax.load(tmp_path / "x.json", saved(tmp_path, {"arg:fc_weight": weight}))
    assert model([[1, 1]])[0].tolist() == [[0, 7]]
    model.save(tmp_path / "again")
    assert mxjax.load(tmp_path / "again", epoch=0).params["fc_weight"].indices.tolist() == [1]


def test_outputs_cut_the_graph_before_its_weights_are_checked(tmp_path):
    arrays = params.load(next(demo.PREFIX.parent.glob("*.params")))
    body = saved(tmp_path, {name: x for name, x in arrays.items() if "fc2" not in name})
    model = mxjax.load(demo.PREFIX, body, outputs="embedding")
    assert (model.output_names, model.missing_weights, model.label_names) == (("embedding_output",), (), ())


def test_outputs_must_be_names():
    with pytest.raises(mxjax.MXNetError, match="a list of names, not int"):
        mxjax.load(mxjax.demo.PREFIX, outputs=3)
