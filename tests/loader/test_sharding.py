import os
import re
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest
from jax.sharding import AxisType

from tests.loader.sharded_training import BATCH, IMAGES, network, split, train

AXIS_TYPES = pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit], ids=lambda kind: kind.name)


@pytest.fixture(scope="module")
def model():
    return network()


@pytest.fixture(scope="module")
def on_one_device(model):
    results, _ = train(model)
    assert results["losses"][-1] < results["losses"][0]
    assert not np.allclose(results["bn_moving_var"], 1)
    return results


def assert_same_run(results, wanted):
    assert set(results) == set(wanted)
    for name in wanted:
        np.testing.assert_allclose(results[name], wanted[name], rtol=1e-5, atol=1e-6, err_msg=name)


@AXIS_TYPES
def test_four_devices_train_as_one_does_and_keep_the_batch_split(model, on_one_device, kind):
    mesh = jax.make_mesh((4,), ("batch",), (kind,))
    with jax.set_mesh(mesh):
        results, program = train(model, mesh)
    assert_same_run(results, on_one_device)
    assert set(re.findall(r" (all-[\w-]+|collective-[\w-]+)\(", program)) == {"all-reduce"}
    assert set(re.findall(r"f32\[(\d+),6,6,4\]", program)) == {str(BATCH // 4)}  # the first feature map


@AXIS_TYPES
def test_a_call_on_a_split_batch_gives_a_split_result(model, kind):
    (output,) = model(split(IMAGES, jax.make_mesh((4,), ("batch",), (kind,))))
    assert [shard.data.shape for shard in output.addressable_shards] == [(BATCH // 4, 2)] * 4
    np.testing.assert_allclose(output, model(IMAGES)[0], rtol=1e-5, atol=1e-6)


def test_two_hosts_train_as_one_device_does(on_one_device, tmp_path, pytestconfig):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {**os.environ, "JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu", "no_proxy": "127.0.0.1"}
    hosts = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.loader.sharded_training", str(port), str(i), tmp_path / f"{i}.npz"],
            cwd=pytestconfig.rootpath,
            env=environment,
        )
        for i in range(2)
    ]
    try:
        assert [host.wait(timeout=240) for host in hosts] == [0, 0]
    finally:
        for host in hosts:
            host.kill()
    for i in range(2):
        with np.load(tmp_path / f"{i}.npz") as results:
            assert_same_run(results, on_one_device)
