import contextlib
import os
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mxjax as mx
from mxjax import nd
from mxjax._core.formats import params
from tests.compat.scenario import assert_same, plain
from tests.optimizer.state_files import FOLDER, trained, weights

SAMPLES = sorted(FOLDER.glob("*.states"))


def fresh():
    return mx.optimizer.get_updater(mx.optimizer.SGD())


@pytest.mark.parametrize("stem", ["mxnet_1.9.1", "version_1"])
def test_saved_states_open_and_training_goes_on(stem):
    expected, updater = trained(mx), fresh()
    updater.set_states((FOLDER / f"{stem}.states").read_bytes())
    assert type(updater.optimizer) is mx.optimizer.SGD
    assert_same(plain(updater.states), plain(expected.states))
    updater.set_states((FOLDER / f"{stem}_optimizer.states").read_bytes())
    results = [weights(mx), weights(mx)]
    for each, arrays in zip((updater, expected), results):
        for index, grad in weights(mx).items():
            each(index, grad, arrays[index])
    assert_same(*map(plain, results))
    assert (updater.optimizer.num_update, updater.optimizer.learning_rate) == (4, 0.125)


def test_a_file_as_python_2_wrote_it_opens():
    record = params.to_bytes([nd.array([1, 2]).asnumpy()])[24:-8]
    array = b"cmxnet.ndarray\nNDArray\n(NtR(dS'handle'\nc__builtin__\nbytearray\n(V%b\nS'latin-1'\ntRsb"
    updater = fresh()
    updater.set_states(b"(dI0\n" + array % b"".join(b"\\u%04x" % byte for byte in record) + b"s.")
    assert updater.states[0].asnumpy().tolist() == [1, 2]


def test_a_users_optimizer_returns_and_keeps_a_schedule_that_is_a_function():
    class Own(mx.optimizer.SGD):
        pass

    saved = mx.optimizer.get_updater(Own(momentum=0.5, lr_scheduler=lambda step: 1))
    with pytest.warns(UserWarning, match="lr_scheduler is not saved"):
        data = saved.get_states(True)
    updater = mx.optimizer.get_updater(mx.optimizer.SGD(lr_scheduler=lambda step: 2))
    updater.set_states(data)
    assert (type(updater.optimizer), updater.optimizer.momentum, updater.optimizer.learning_rate) == (
        Own,
        0.5,
        2,
    )


def test_a_pickle_runs_nothing(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(mx.MXNetError, match="mkdir, which is not allowed"):
        fresh().set_states(pickle.dumps({0: MakesAFolder()}))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "HTML"),
        (b"MXJAXOPT\x02" + bytes(11), "version 2"),
        (b"\x80\x02}r\xff\xff\xff\x7f.", "damaged"),
        (b"]" * 5000 + b"a" * 4999 + b".", "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_data_is_refused_with_the_cause(data, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        fresh().set_states(data)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_a_file_that_is_cut_off_anywhere_raises_and_changes_nothing(path):
    data, updater = path.read_bytes(), fresh()
    for length in range(0, len(data), 7):
        with pytest.raises(mx.MXNetError):
            updater.set_states(data[:length])
    assert updater.states == {}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(SAMPLES), st.integers(0, 10_000), st.integers(0, 255))
def test_a_changed_byte_gives_states_or_an_mxnet_error(path, position, byte):
    data, updater = bytearray(path.read_bytes()), fresh()
    data[position % len(data)] = byte
    with contextlib.suppress(mx.MXNetError):
        updater.set_states(data)
    assert isinstance(updater.states, dict) and isinstance(updater.optimizer, mx.optimizer.Optimizer)
