"""Compile networks for an H100 with XLA's GPU compiler, on a machine without a GPU, and check the programs.

    python -m tools.compile_for_h100 FOLDER [NETWORK ...]

FOLDER holds the wheels jax-cuda12-pjrt and nvidia-cuda-nvcc-cu12, unzipped. A program passes if all its
products may use tensor cores, and it has no callback to the host and no loop or branch that waits for the
host. Nothing runs, so this shows nothing about results or speed.
"""

import argparse
import os
import re
import sys
import time
from pathlib import Path

from benchmarks.work import networks

H100 = {
    "name": '"NVIDIA H100 80GB HBM3"',
    "cuda_compute_capability": "{major: 9 feature_extension: ACCELERATED_FEATURES}",
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 79 * 2**30,
    "memory_bandwidth": 3_350 * 10**9,
    "l2_cache_size": 50 * 2**20,
    "shared_memory_per_core": 228 * 2**10,
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    **{f"registers_per_{unit}_limit": 2**16 for unit in ("core", "block")},
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    **{f"thread_dim_limit_{axis}": n for axis, n in zip("xyz", (1024, 1024, 64))},
    **{f"block_dim_limit_{axis}": n for axis, n in zip("xyz", (2**31 - 1, 2**16 - 1, 2**16 - 1))},
    **{f"{part}_version": '"12.9.0"' for part in ("driver", "runtime", "compile_time_toolkit")},
    "dnn_version": '"9.10.0"',
    "cub_version": '"3.1.2"',
}
"""The fields of XLA's `GpuDeviceInfoProto`."""

PRODUCT = re.compile(r' (dot|convolution)\(|custom_call_target="__(cublas|cudnn\$conv)')
CALLBACK = re.compile(r"= (?:\w+_callback|debug_print)\[")
FULL_PRECISION = re.compile(r'operand_precision"?[=:].{0,20}highest', re.IGNORECASE)


def absent_h100(wheels):
    """A device that JAX can compile for. Call this before anything imports JAX."""
    plugin = wheels / "jax_plugins/xla_cuda12/xla_cuda_plugin.so"
    toolkit = wheels / "nvidia/cuda_nvcc"
    if missing := [str(path) for path in (plugin, toolkit) if not path.exists()]:
        sys.exit(f"Missing: {', '.join(missing)}. See --help.")
    # Autotuning would time kernels on the device.
    os.environ["XLA_FLAGS"] = (
        f"{os.environ.get('XLA_FLAGS', '')} --xla_gpu_autotune_level=0 --xla_gpu_cuda_data_dir={toolkit}"
    )
    os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_COMPILATION_CACHE": "false"}
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

    from jax._src.xla_bridge import register_plugin  # the public way would look for a real GPU
    from jax.experimental.topologies import get_topology_desc

    register_plugin("cuda", library_path=str(plugin))
    fields = " ".join(f"{name}: {value}" for name, value in H100.items())
    target = (
        f'platform_name: "CUDA" device_description_str: {H100["name"]} gpu_device_info {{{fields}}} '
        "dnn_version_info {major: 9 minor: 10} runtime_version {major: 12 minor: 9}"
    )
    return get_topology_desc(platform="cuda", target_config=target, topology="1x1x1").devices[0]


def survey(device, function, *arguments):
    """The number of products in the compiled program, and that of each kind of fault that is there."""
    import jax

    there = jax.NamedSharding(jax.sharding.Mesh([device], ("device",)), jax.P())
    types = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=there), arguments)
    traced = jax.jit(function, out_shardings=there).trace(*types)
    if callbacks := CALLBACK.findall(str(traced.jaxpr)):  # only a real GPU's client can lower them
        return 0, {"host callbacks": len(callbacks)}
    lines = traced.lower().compile().as_text().splitlines()
    products = list(filter(PRODUCT.search, lines))
    faults = {
        "products without tensor cores": list(filter(FULL_PRECISION.search, products)),
        "host-driven loops": [x for x in lines if " while(" in x and "known_trip_count" not in x],
        "host-driven branches": [x for x in lines if " conditional(" in x],
    }
    return len(products), {name: len(found) for name, found in faults.items() if found}


def check_the_survey(device):
    """Programs with every fault must show them all, or XLA's text has changed and a pass means nothing."""
    import jax
    from jax import lax

    def faulty(x):
        x = lax.while_loop(lambda x: x.sum() < 9, lambda x: lax.dot(x, x, precision="highest"), x)
        image = x.reshape(1, 16, 16, 16)
        x = lax.conv(image, image[0, :, :, :9].reshape(16, 16, 3, 3), (1, 1), "SAME", precision="highest")
        return lax.cond(x.sum() > 0, lambda: x.mT, lambda: x - x.max(0))

    matrix = jax.ShapeDtypeStruct((64, 64), "float32")
    faults = survey(device, faulty, matrix)[1]
    faults |= survey(device, lambda x: jax.pure_callback(abs, matrix, x), matrix)[1]
    if list(faults.values()) != [2, 1, 1, 1]:
        sys.exit(f"This tool cannot read this XLA's programs: of five planted faults, it found {faults}.")


def lstm(mx):
    """A language model with its loss."""
    words = mx.sym.Embedding(mx.sym.var("data"), input_dim=10_000, output_dim=650, name="words")
    zeros = mx.sym.zeros((2, 32, 650))
    hidden = mx.sym.RNN(
        words, state=zeros, state_cell=zeros, mode="lstm", state_size=650, num_layers=2, name="lstm"
    )
    scores = mx.sym.FullyConnected(hidden.reshape((-1, 650)), num_hidden=10_000, name="decode")
    return mx.sym.softmax_cross_entropy(scores, mx.sym.var("targets"))


def detector(mx):
    """The heads of SSD, with its training targets, and of Faster R-CNN, on a stride-16 feature map."""
    sym, contrib = mx.sym, mx.sym.contrib

    def convolution(x, name, filters, side=3, stride=1):
        window = {"kernel": (side, side), "stride": (stride, stride), "pad": (side // 2, side // 2)}
        return sym.Convolution(x, num_filter=filters, name=name, **window)

    def by_anchor(x, fields):
        return x.transpose((0, 2, 3, 1)).reshape((0, -1, fields))

    features = sym.relu(convolution(sym.var("data"), "stem", 256, side=17, stride=16))

    anchors = contrib.MultiBoxPrior(features, sizes=(0.2, 0.4), ratios=(1, 2, 0.5))
    logits = by_anchor(convolution(features, "classes", 4 * 21), 21).transpose((0, 2, 1))
    offsets = by_anchor(convolution(features, "offsets", 4 * 4), 4).flatten()
    single_shot = contrib.MultiBoxDetection(logits.softmax(axis=1), offsets, anchors, nms_topk=400)
    targets = contrib.MultiBoxTarget(anchors, sym.var("objects"), logits, negative_mining_ratio=3)

    chances, moves = sym.sigmoid(convolution(features, "chances", 24)), convolution(features, "moves", 48)
    regions = contrib.MultiProposal(chances, moves, sym.var("sizes"))
    pooled = sym.ROIPooling(features, regions, pooled_size=(7, 7), spatial_scale=1 / 16)
    rows = sym.FullyConnected(pooled, num_hidden=16 * 6, name="boxes").reshape((2, -1, 6))
    return sym.Group([single_shot, targets, contrib.box_nms(rows, id_index=0, topk=1000)])


NETWORKS = {
    "resnet50": (lambda mx: networks.classifier(mx, "resnet50_v2"), {"data": (32, 3, 224, 224)}),
    "bert": (networks.bert, {"data": (128, 32)}),
    "lstm-step": (lstm, {"data": (35, 32), "targets": (35 * 32,)}),
    "detector": (detector, {"data": (2, 3, 600, 1000), "objects": (2, 20, 5), "sizes": (2, 3)}),
}
"""Each network's graph and the shapes of its inputs. A step trains, and the others predict."""


def survey_network(device, name):
    import jax

    import mxjax

    build, shapes = NETWORKS[name]
    model = jax.eval_shape(lambda: mxjax.initialize(build(mxjax), jax.random.key(0), shapes))

    def predict(params, state, inputs):
        return model.apply(params, state, inputs)[0]

    def step(params, state, inputs):
        gradients = jax.grad(lambda params: predict(params, state, inputs)[0].sum())(params)
        return jax.tree.map(lambda w, g: mxjax.ops.sgd_update(w, g, lr=0.1), params, gradients)

    inputs = {key: jax.ShapeDtypeStruct(shape, "float32") for key, shape in shapes.items()}
    return survey(device, step if name.endswith("step") else predict, model.params, model.state, inputs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheels", metavar="FOLDER", type=Path)
    parser.add_argument("names", metavar="NETWORK", nargs="*", help=f"by default all: {', '.join(NETWORKS)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NETWORKS):
        parser.error(f"no such network: {', '.join(sorted(unknown))}")
    device = absent_h100(options.wheels.resolve())
    check_the_survey(device)
    results = []
    for name in options.names or NETWORKS:
        start = time.perf_counter()
        products, faults = survey_network(device, name)
        results.append(products > 0 and not faults)
        counts = ", ".join(f"{count} {kind}" for kind, count in {"products": products, **faults}.items())
        print(
            f"{'ok  ' if results[-1] else 'FAIL'} {name}: {counts} ({time.perf_counter() - start:.0f} s)",
            flush=True,
        )
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
