"""The private and obscure names on which GluonCV, GluonNLP, GluonTS and insightface rely."""

import importlib

import numpy as np
import pytest

import mxjax as mx
from mxjax import gluon, nd

NAMES = {
    "base": "string_types numeric_types integer_types py_str NDArrayHandle MXNetError",
    "context": "Context",
    "contrib.amp.amp": "_amp_initialized",
    "error": "MXNetError",
    "executor_manager": "_split_input_slice",
    "gluon.block": "_flatten",
    "gluon.contrib.cnn": "ModulatedDeformableConvolution",
    "gluon.contrib.nn": "HybridConcurrent Identity SyncBatchNorm PixelShuffle2D SparseEmbedding",
    "gluon.contrib.rnn": "VariationalDropoutCell LSTMPCell",
    "gluon.data.dataloader": "_MultiWorkerIter _as_in_context default_batchify_fn default_mp_batchify_fn",
    "gluon.data.dataset": "Dataset",
    "gluon.loss": "_apply_weighting _reshape_like",
    "gluon.model_zoo.model_store": "_model_sha1",
    "gluon.trainer": "Trainer",
    "gluon.utils": "_get_repo_file_url _get_repo_url",
    "image.image": "_get_interp_method",
    "metric": "check_label_shapes",
    "module.base_module": "BaseModule",
    "module.module": "Module",
    "ndarray._internal": "_mul _plus",
    "ndarray.contrib": "box_encode SyncBatchNorm",
    "registry": "get_register_func get_create_func get_registry",
    "symbol._internal": "_mul _plus",
    "symbol.contrib": "box_encode SyncBatchNorm",
    "test_utils": "almost_equal",
    "util": "is_np_array",
}


@pytest.mark.parametrize("path", NAMES)
def test_the_names_are_in_their_modules_dict(path):
    assert set(NAMES[path].split()) - set(vars(importlib.import_module(f"mxjax.{path}"))) == set()


def test_blocks_and_parameters_show_their_insides():
    net, layer = gluon.nn.HybridSequential(), gluon.nn.Conv1D(1, 2, use_bias=False)
    net.add(layer)
    net.initialize()
    weight = layer.weight
    assert (net._children, layer._reg_params) == ({"0": layer}, {"weight": weight})
    assert (net._collect_params_with_prefix(), layer._kwargs["kernel"]) == ({"0.weight": weight}, (2,))
    assert (weight._deferred_init[1], weight._data, weight._grad) == ([mx.cpu()], None, None)
    weight._load_init(nd.ones((1, 1, 2)), mx.cpu())
    assert (weight._deferred_init, weight._ctx_list) == ((), [mx.cpu()])
    assert weight._data[0] is weight.data() and weight._grad[0] is weight.grad()
    net.hybridize()
    assert net(nd.ones((1, 1, 2))).asscalar() == 2
    assert (net._in_format, net._out_format) == ([0], 0)
    net._clear_cached_op()
    assert net._cached_graph == ()


def test_an_optimizer_gives_subclasses_its_counts_and_rates():
    optimizer = mx.optimizer.Optimizer(learning_rate=0.5, wd=0.25)
    optimizer._update_count(3)
    assert (optimizer._index_update_count, optimizer._get_lr(3), optimizer._get_wd(3)) == ({3: 1}, 0.5, 0.25)


def test_the_tables_of_codes_agree_with_graphs():
    from mxjax.ndarray.ndarray import _DTYPE_NP_TO_MX, _STORAGE_TYPE_STR_TO_ID

    variable = gluon.Parameter("w", shape=2, dtype="float16", stype="csr").var()
    assert _STORAGE_TYPE_STR_TO_ID == {"undefined": -1, "default": 0, "row_sparse": 1, "csr": 2}
    assert (variable.attr("__storage_type__"), variable.attr("__dtype__")) == ("2", "2")
    assert _DTYPE_NP_TO_MX[np.float16] == 2


def test_functions_import_from_the_inner_modules_that_define_them_in_mxnet():
    from mxjax.ndarray.ndarray import concatenate
    from mxjax.symbol.symbol import maximum

    assert (concatenate, maximum) == (nd.concatenate, mx.sym.maximum)


def test_star_imports_give_the_names_that_programs_use():
    names = {}
    exec("from mxjax.autograd import *\nfrom mxjax.test_utils import *", names)
    assert (names["NDArray"], names["array"], names["use_np"]) == (mx.nd.NDArray, mx.nd.array, mx.use_np)
    assert mx.nd.ndarray.py_slice is slice
