"""What a release stored opens, whole, in this version, and training goes on from it as it would have."""

import pickle

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import cli, gluon, nd
from tests import released_files as samples
from tests.released_files import DTYPES, FOLDER, VALUES, data

RELEASES = sorted(path.name for path in FOLDER.iterdir() if path.is_dir())
since_0_2 = pytest.mark.parametrize("folder", RELEASES[1:], indirect=True)


@pytest.fixture(params=RELEASES)
def folder(request):
    return FOLDER / request.param


@pytest.fixture
def check(folder):
    """Compares an array with what the release itself computed."""
    with np.load(folder / "answers.npz") as file:
        answers = dict(file)
    return lambda name, array: np.testing.assert_allclose(
        np.asarray(array), answers[name], 1e-5, err_msg=name
    )


ALLOWED = {
    "builtins": ("bytearray", "slice"),
    "collections": ("Counter", "OrderedDict"),
    "jax": ("_reconstruct_array",),
    "logging": ("getLogger",),
    "ml_dtypes": ("bfloat16",),
    "numpy": ("_reconstruct", "dtype", "float32", "ndarray"),
}


def sparse_constructor(kind, name):
    assert kind in (mx.ops.CSR, mx.ops.RowSparse) and name == "_new"
    return kind._new


class Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if (module, name) == ("builtins", "getattr"):  # how pickle names a class method
            return sparse_constructor
        package = module.split(".")[0]
        assert package == "mxjax" or name in ALLOWED.get(package, ()), (module, name)
        return super().find_class(module, name)


def unpickled(path):
    with path.open("rb") as stream:
        return Unpickler(stream).load()


def assert_every_dtype(arrays):
    for dtype in DTYPES:
        assert arrays[dtype].asjax().dtype == dtype
        assert (
            arrays[dtype].astype("float32").asnumpy().tolist()
            == (VALUES > 0 if dtype == "bool" else VALUES).tolist()
        )


def test_arrays_open(folder):
    pickled = unpickled(folder / "arrays.pickle")
    assert_every_dtype(pickled)
    assert_every_dtype(nd.load(folder / "dense.params"))
    for arrays in (nd.load(folder / "sparse.params"), [pickled["csr"], pickled["row_sparse"]]):
        assert [(x.stype, x.indices.asnumpy().tolist(), x.asnumpy().tolist()) for x in arrays] == [
            ("csr", [0, 0, 1], VALUES.tolist()),
            ("row_sparse", [0, 2], VALUES.tolist()),
        ]
    scalar, empty = nd.load(folder / "numpy_shapes.params")
    assert (scalar.asnumpy().tolist(), empty.shape) == (7, (0, 2))


@pytest.mark.parametrize("suffix", ["npz", "safetensors"])
def test_converted_arrays_convert_back(folder, suffix, tmp_path):
    assert not cli.main(["convert", str(folder / f"dense.{suffix}"), str(tmp_path / "back.params")])
    assert_every_dtype(nd.load(tmp_path / "back.params"))


def test_records_open(folder):
    records = mx.recordio.MXIndexedRecordIO(folder / "images.idx", folder / "images.rec", "r")
    assert records.keys == [4, 9]
    for key, label in ((9, [2, 3]), (4, 1.5)):
        header, pixels = mx.recordio.unpack_img(records.read_idx(key))
        assert (header.id, np.asarray(header.label).tolist()) == (key, label)
        np.testing.assert_array_equal(pixels, samples.PIXELS)


def test_checkpoints_open_as_models(folder, check, compiled):  # XLA and NumPy round float16 in other places
    for prefix, answer in (("module", "module"), ("narrow", "narrow"), ("exported", "block")):
        check(answer, mx.load(folder / prefix)(data().asnumpy())[0])
    symbol = unpickled(folder / "symbol.pickle")
    assert symbol.list_inputs() == mx.sym.load(folder / "module-symbol.json").list_inputs()
    assert (symbol.name, symbol.attr("eps")) == ("bn", "3")


def test_a_module_resumes(folder, check):
    module = mx.mod.Module.load(folder / "module", 1, load_optimizer_states=True, label_names=None)
    module.bind([("data", (2, 2))])
    check("module", module.predict(data()))
    module.init_optimizer(optimizer_params={"momentum": 0.5, "learning_rate": 0.5})
    samples.module_step(module)
    check("module resumed", module.get_params()[0]["fc_weight"])


def test_a_bucketing_module_opens(folder, check):
    module = mx.mod.BucketingModule.load(folder / "buckets", 1, samples.bucket, 2)
    module.bind([("data", (2, 2))], for_training=False)
    for key in (1, 2):
        module.forward(mx.io.DataBatch([data()], bucket_key=key, provide_data=[("data", (2, 2))]))
        check(f"bucket {key}", module.get_outputs()[0])


def test_blocks_open_and_a_trainer_resumes(folder, check):
    by_path, by_name, whole = (samples.block() for _ in range(3))
    by_path.load_parameters(folder / "block.params")
    by_name.collect_params().load(folder / "collected.params")
    whole.load(folder / "block")
    imported = gluon.SymbolBlock.imports(
        folder / "exported-symbol.json", "data", folder / "exported-0000.params"
    )
    for net in (by_path, by_name, whole, imported, unpickled(folder / "block.pickle")):
        check("block", net(data()))
    trainer = gluon.Trainer(by_path.collect_params(), "sgd")
    trainer.load_states(folder / "trainer.states")
    samples.step(by_path, trainer)
    check("block resumed", by_path[0].weight.data())


def test_every_optimizer_and_schedule_resumes(folder, check):
    paths = sorted((folder / "optimizers").iterdir())
    assert len(paths) >= 17
    for path in paths:
        updater, weight = mx.optimizer.get_updater(mx.optimizer.SGD()), nd.ones((1, 2))
        updater.set_states(path.read_bytes())
        samples.update(updater, weight)
        check(path.stem, weight)


def test_this_version_has_its_files():
    assert mx.__version__ in RELEASES


@since_0_2
def test_numpy_arrays_open(folder):
    with mx.np_shape(), mx.np_array():
        loaded = mx.npx.load(folder / "numpy_arrays.params")
    for arrays in (loaded, unpickled(folder / "numpy_arrays.pickle")):
        assert {type(x) for x in arrays.values()} == {mx.np.ndarray}
        assert_every_dtype(arrays)
        assert (arrays["scalar"].asnumpy().tolist(), arrays["empty"].shape) == (7, (0, 2))


@since_0_2
def test_networks_of_numpy_mode_open(folder, check):
    for prefix in ("numpy_exported", "numpy_model"):
        (total,) = mx.load(folder / prefix)(data().asnumpy())
        assert total.shape == ()
        check("numpy block", total)
    with mx.np_shape(), mx.np_array():
        net = samples.block()
        net.load_parameters(folder / "numpy_block.params")
        check("numpy block", net(data().as_np_ndarray()).sum())


@since_0_2
def test_pickled_models_open(folder, check, compiled):
    for name, prefix, answer in (("model", "module", "module"), ("untuned_model", "narrow", "untuned")):
        model, saved = unpickled(folder / f"{name}.pickle"), mx.load(folder / prefix, tuned=name == "model")
        assert jax.tree.structure(model) == jax.tree.structure(saved)
        assert [(x.dtype, x.tolist()) for x in jax.tree.leaves(model)] == [
            (x.dtype, x.tolist()) for x in jax.tree.leaves(saved)
        ]
        check(answer, model(data().asnumpy())[0])


@since_0_2
def test_a_pickled_executor_runs_and_a_pickled_module_resumes(folder, check):
    check("module", unpickled(folder / "executor.pickle").forward()[0])
    module = unpickled(folder / "module.pickle")
    samples.module_step(module)
    check("pickled module resumed", module.get_params()[0]["fc_weight"])


@since_0_2
def test_pickled_sparse_pytrees_open(folder):
    arrays = unpickled(folder / "sparse_pytrees.pickle")
    assert [(type(x), x.todense().tolist()) for x in arrays] == [
        (mx.ops.CSR, VALUES.tolist()),
        (mx.ops.RowSparse, VALUES.tolist()),
        (mx.ops.CSR, [VALUES.tolist()] * 2),
    ]


@since_0_2
def test_a_quantized_network_opens(folder, check):
    check("int8", mx.load(folder / "int8")(data().asnumpy())[0])


@since_0_2
@pytest.mark.parametrize("layout", samples.FLAX_LAYOUTS)
def test_a_flax_state_fits_its_module(folder, check, layout):
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
    module = samples.flax_module(folder, **samples.FLAX_LAYOUTS[layout])
    variables = {"/".join(map(str, path)): x for path, x in nnx.to_flat_state(nnx.state(module))}
    with np.load(folder / f"flax_{layout}.npz") as stored:
        assert sorted(stored) == sorted(variables)
        for path, x in variables.items():
            value = jax.numpy.asarray(stored[path])
            x[...] = jax.random.wrap_key_data(value) if isinstance(x, nnx.RngKey) else value
    check(f"flax {layout}", module(data().asnumpy())[0])
