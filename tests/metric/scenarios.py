"""Metrics."""

from functools import partial

import numpy as np

from tests.compat.scenario import numbers


def measure(mx, name, kind, **settings):
    metric = mx.metric.create(name, **settings)
    seen = [metric.get()]
    for step in range(3):
        classes = 2 if kind == "binary" else 4
        scores = np.exp(numbers(6 + step, classes, seed=step))
        pred = scores / scores.sum(1, keepdims=True)
        label = np.random.RandomState(step + 5).randint(classes, size=len(pred))
        pred = {"values": scores[:, 0], "classes": pred.argmax(1)}.get(kind, pred)
        metric.update([mx.nd.array(label)], [mx.nd.array(pred)])
        if step == 0:
            metric.reset_local()
    seen += [metric.get(), metric.get_global(), metric.get_name_value(), metric.get_global_name_value()]
    metric.reset()
    return seen, metric.get_global(), metric.get_config()


def pooled_correlation(mx):
    metric = mx.metric.PearsonCorrelation(average="micro")
    for step in range(3):
        metric.update(*(mx.nd.array(numbers(4 + step, 2, seed=2 * step + i) + step) for i in range(2)))
    return metric.get()


def by_name(mx):
    labels = {"a": mx.nd.array([0, 1]), "b": mx.nd.array([2.0, 4.0])}
    preds = {"x": mx.nd.array([[0.2, 0.8], [0.1, 0.9]]), "y": mx.nd.array([1.0, 1.0])}
    metric = mx.metric.CompositeEvalMetric()
    metric.add(mx.metric.Accuracy(output_names=["x"], label_names=["a"]))
    metric.add(mx.metric.MSE(output_names=["y"], label_names=["b"]))
    metric.add(mx.metric.CustomMetric(lambda a, b: (a.sum(), 4), output_names=["y"], label_names=["b"]))
    metric.update_dict(labels, preds)
    return metric.get(), str(metric.get_metric(0))


SCENARIOS = {
    "-".join([str(name), kind, *map(str, settings.values())]): partial(
        measure, name=name, kind=kind, **settings
    )
    for name, kind, settings in [
        ("acc", "scores", {}),
        ("acc", "classes", {}),
        ("top_k_acc", "scores", dict(top_k=2)),
        ("f1", "binary", {}),
        ("f1", "binary", dict(average="micro")),
        ("mcc", "binary", {}),
        ("mcc", "binary", dict(average="micro")),
        ("pcc", "scores", {}),
        ("perplexity", "scores", dict(ignore_label=None)),
        ("perplexity", "scores", dict(ignore_label=0)),
        ("ce", "scores", dict(eps=0.1)),
        ("nll_loss", "scores", {}),
        ("mae", "values", {}),
        ("mse", "scores", {}),
        ("rmse", "values", {}),
        ("pearsonr", "values", {}),
        ("caffe", "values", {}),
        (["acc", "loss"], "scores", {}),
    ]
} | {"pooled_correlation": pooled_correlation, "by_name": by_name}
