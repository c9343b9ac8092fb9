"""No accepted argument is silently ignored: the source reads each one, or this file says why it need not."""

import ast
from fnmatch import fnmatchcase
from pathlib import Path

import mxjax

# Each reason has patterns of `function:argument`. A method is `Class.method`.
EXCUSED = {
    "tunes cuDNN, or the memory that a kernel may use": """
        *:cudnn_off *:cudnn_tune *:workspace *:im2col_step fft:compute_size ifft:compute_size
        np_einsum:optimize count_sketch:processing_batch_size sparse_embedding:deterministic""",
    "tunes MXNet's engine, memory or graph partitioning, which are XLA's business here": """
        HybridBlock.hybridize:*_bulk_size Symbol.bind:shared_exec Symbol.optimize_for:* Symbol.*:inplace
        KVStore.*:priority TestStore.*:priority DataLoader.__init__:thread_pool""",
    "tunes how an iterator reads ahead or logs": """
        MXDataIter.__init__:prefetch_buffer MXDataIter.__init__:ctx MNISTIter.__init__:silent
        ImageRecordIter.__init__:shuffle_chunk_* ImageRecordIter.__init__:verbose
        ImageRecordIter.__init__:device_id""",
    "its annotation admits one value, and any other raises": """
        dequantize:out_type spatial_transformer:*_type Image*RecordIter.__init__:aug_seq
        np*_reshape:order np_sum:initial np_prod:initial np_mean:initial function:initial
        LibSVMIter.__init__:dtype MNISTIter.__init__:dtype""",
    "says which inputs or outputs there are, which the registry checks": """
        *convolution:no_bias fully_connected:no_bias deformable_psroi_pooling:no_trans softmax:use_length
        ctc_loss:use_*_lengths rnn:use_sequence_length sequence_*:use_sequence_length *multi_*:num_weights
        _multi_lamb:num_tensors multi_*:num_arrays reset_arrays:num_arrays amp_multicast:num_outputs
        dgl_*:num_args np_average:weighted np_bincount:has_weights np_choice:weighted
        _foreach:num_outputs _cond:num_outputs""",
    "the shape or dtype rule holds the inputs to it": """
        *convolution:num_filter *deformable_convolution:num_*group *deformable_convolution:layout
        embedding:output_dim *embedding:dtype scatter_set_nd:shape mp_lamb_update_phase1:weight""",
    "concerns only sparse storage or `out=`, which are handled around the dense function": """
        *embedding:sparse_grad *_update:lazy_update identity_with_attr_like_rhs:rhs
        *all_finite:init_output np_nan_to_num:copy""",
    "changes no result in MXNet either": """
        batch_norm*:m??_calib_range sync_batch_norm:key gradientmultiplier:is_int arange:infer_range
        signsgd_update:rescale_grad signsgd_update:clip_gradient *adamw_update:name
        quantized_batch_norm:fix_gamma np_?stack:dim np_?split:axis np_arange:infer_range sort:kind
        argsort:kind""",
    "bounds a search that mxjax does not need": "shares_memory:max_work",
    "the check of its values reads it": "npx_constraint_check:msg",
    "concerns only training, which a quantized layer never does": """
        quantized_batch_norm:momentum quantized_batch_norm:use_global_stats quantized_rnn:p""",
    "repeats the operator's own layer, for the shape rule": "sg_mkldnn_selfatt_*:subgraphs",
    "is a key of the cache": "shapes_of_call:_mode",
    "goes with an option that raises": "ImageDetIter.draw_next:window_name",
    "the caller passes it to every implementation, and this one has no need of it": """
        *.create_state:index Test.update:index *Handler.*_begin:* *Handler.*_end:* TestStore.broadcast:key
        DropoutCell.state_info:batch_size BaseModule.get_states:* BaseModule.prepare:data_batch
        PythonModule.init_*:* PythonModule.bind:shared_module CustomOpProp.create_operator:*
        all_same:settings *_shapes:settings like_first:settings resize_bilinear:_like Loss.update:_
        run:arguments Window.write:fresh Window.adopt:value GraphExecutable.call:donate
        check_invertible:settings on_gradient_rows:settings on_values:settings on_union:settings
        PythonOp.backward:* asks_for_sparse:inputs only_term:cotangent""",
}


def functions(node, owner="", public=True):
    """Each function below `node`, with its name and whether other code can call it by that name."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ClassDef):
            yield from functions(child, f"{child.name}.", public and not child.name.startswith("_"))
        elif isinstance(child, ast.FunctionDef):
            named = not child.name.startswith("_") or child.name in ("__init__", "__call__")
            yield owner + child.name, child, public and named
            yield from functions(child, public=False)
        elif isinstance(child, ast.stmt):
            yield from functions(child, owner, public)


def unread(source):
    """Of inner and private functions only the keywords count, as those are an operator's attributes."""
    for name, function, public in functions(ast.parse(source)):
        last, spec = function.body[-1], function.args
        only_declares = isinstance(last, ast.Expr) and isinstance(last.value, ast.Constant)
        if only_declares or isinstance(last, ast.Raise):
            continue
        others = [*spec.posonlyargs, *spec.args, spec.vararg, spec.kwarg] if public else []
        arguments = {argument.arg for argument in (*spec.kwonlyargs, *others) if argument}
        names = (x for statement in function.body for x in ast.walk(statement) if isinstance(x, ast.Name))
        read = {x.id for x in names if isinstance(x.ctx, ast.Load)} | {"self", "cls", "F"}
        yield from (f"{name}:{argument}" for argument in sorted(arguments - read))


def test_the_scan_finds_what_is_unread():
    source = "class A:\n def f(self, a, b, **c):\n  b = 1\n  return a\ndef _op(x, *, axis): return 1"
    assert list(unread(source)) == ["A.f:b", "A.f:c", "_op:axis"]


def test_every_unread_argument_has_a_reason():
    # A faster form gets only the calls that it accepts, and the parity test holds it to its definition.
    # The formula of a recorded case serves that case alone.
    paths = (
        x
        for x in Path(mxjax.__file__).parent.rglob("*.py")
        if not {"numpy_forms", "interpreter", "cases"} & {*x.parts}
    )
    found = [item for path in paths for item in unread(path.read_text(encoding="utf-8"))]
    patterns = " ".join(EXCUSED.values()).split()
    assert [item for item in found if not any(fnmatchcase(item, pattern) for pattern in patterns)] == []
    assert [pattern for pattern in patterns if not any(fnmatchcase(item, pattern) for item in found)] == []
