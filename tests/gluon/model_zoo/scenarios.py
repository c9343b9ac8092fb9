"""The model zoo: digests of each network's names, printed form and graph, and a few networks' outputs."""

import hashlib
import json

from tests.compat.scenario import fill, named_array

NAMES = [
    *("alexnet", "inceptionv3", "squeezenet1.0", "squeezenet1.1"),
    *(f"densenet{depth}" for depth in (121, 161, 169, 201)),
    *(f"mobilenet{version}{width}" for version in ("", "v2_") for width in (1.0, 0.75, 0.5, 0.25)),
    *(f"resnet{depth}_v{version}" for depth in (18, 34, 50, 101, 152) for version in (1, 2)),
    *(f"vgg{depth}{norm}" for depth in (11, 13, 16, 19) for norm in ("", "_bn")),
]
TRACED = ["alexnet", "inceptionv3", "squeezenet1.0", "mobilenet0.75", "mobilenetv2_0.75", "vgg11_bn"]
TRACED += ["densenet121", "resnet18_v1", "resnet18_v2", "resnet50_v1", "resnet50_v2"]


def digest(value):
    return hashlib.sha1(json.dumps(value).encode()).hexdigest()[:12]


def structure(name):
    def scenario(mx):
        net = mx.gluon.model_zoo.vision.get_model(name, classes=7)
        params = net.collect_params()
        seen = {
            "count": len(params.keys()),
            "names": digest([(key, p.shape, p.grad_req) for key, p in params.items()]),
            "paths": digest([(path, p.name) for path, p in net._collect_params_with_prefix().items()]),
            "repr": digest(repr(net)),
        }
        if name in TRACED:
            size, graph = 299 if name == "inceptionv3" else 224, net(mx.sym.var("data")).get_internals()
            shapes = graph.infer_shape(data=(1, 3, size, size))[1]
            seen["graph"] = digest(sorted(zip(graph.list_outputs(), shapes)))
        return seen

    return scenario


def output(build, size):
    def scenario(mx):
        net, image = build(mx.gluon.model_zoo.vision), named_array(mx, "image", (1, 3, size, size))
        net.hybridize()
        net.infer_shape(image)
        net.initialize(mx.init.Zero())
        fill(mx, net)
        return net(image)

    return scenario


SCENARIOS = {name: structure(name) for name in NAMES} | {
    "basic_v1": output(lambda v: v.ResNetV1(v.BasicBlockV1, [1, 1], [4, 4, 8], 3, thumbnail=True), 4),
    "bottleneck_v2": output(lambda v: v.ResNetV2(v.BottleneckV2, [2], [4, 8], 3), 8),
    "small_densenet": output(lambda v: v.DenseNet(4, 2, [1, 1], 2, 0.5, 3), 56),
    "linear_bottleneck": output(lambda v: v.mobilenet.LinearBottleneck(3, 3, 2, 1), 2),
}
