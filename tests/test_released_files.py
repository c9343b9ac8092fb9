"""What a release stored opens, whole, in this version, and training goes on from it as it would have."""

import pickle

import numpy as np
import pytest

import mxjax as mx
from mxjax import cli, gluon, nd
from tests import released_files as samples
from tests.released_files import DTYPES, FOLDER, VALUES, data


@pytest.fixture(params=sorted(path for path in FOLDER.iterdir() if path.is_dir()), ids=lambda path: path.name)
def folder(request):
    return request.param


@pytest.fixture
def check(folder):
    """Compares an array with what the release itself computed."""
    with np.load(folder / "answers.npz") as file:
        answers = dict(file)
    return lambda name, array: np.testing.assert_allclose(
        np.asarray(array), answers[name], 1e-5, err_msg=name
    )


class Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        plain = ("bytearray", "Counter", "OrderedDict", "dtype", "float32")
        assert module.split(".")[0] == "mxjax" or name in plain, (module, name)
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
