"""`EvalMetric`, the ways to name and combine metrics, and those that need no formula."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy

from mxjax import registry
from mxjax.base import BadValueError, _as_list, check
from mxjax.ndarray import NDArray

__all__ = [
    "EvalMetric",
    "CompositeEvalMetric",
    "CustomMetric",
    "Loss",
    "Torch",
    "Caffe",
    "check_label_shapes",
    "create",
    "register",
    "alias",
    "np",
]

Names = Sequence[str] | None


def check_label_shapes(labels: Any, preds: Any, wrap: bool = False, shape: bool = False) -> tuple[Any, Any]:
    """Raise unless the two have one length, or with `shape` one shape. `wrap` puts lone arrays in lists."""
    sizes = (labels.shape, preds.shape) if shape else (len(labels), len(preds))
    if sizes[0] != sizes[1]:
        raise BadValueError(f"Shape of labels {sizes[0]} does not match shape of predictions {sizes[1]}")
    labels, preds = ([x] if wrap and isinstance(x, NDArray) else x for x in (labels, preds))
    return labels, preds


def pairs(labels: Any, preds: Any, allow_extra: bool = False) -> Iterator[tuple[Any, Any]]:
    """Each label with its prediction, as NumPy arrays, from two arrays or two lists of them."""
    labels, preds = ([x] if hasattr(x, "shape") else list(x) for x in (labels, preds))
    if not allow_extra:
        check_label_shapes(labels, preds)
    return ((numpy.asarray(label), numpy.asarray(pred)) for label, pred in zip(labels, preds))


def _named(name: Any, value: Any) -> list[tuple[Any, Any]]:
    return list(zip(*(x if isinstance(x, list) else [x] for x in (name, value))))


class EvalMetric:
    """The mean `sum_metric / num_inst`, to which a subclass's `update` adds.

    `output_names` and `label_names` choose what `update_dict` passes on. A metric made with
    `has_global_stats` also keeps totals that `reset_local` leaves alone.
    """

    def __init__(
        self, name: Any, output_names: Names = None, label_names: Names = None, **kwargs: Any
    ) -> None:
        self.name, self.output_names, self.label_names = str(name), output_names, label_names
        self._has_global_stats = kwargs.pop("has_global_stats", False)
        self._kwargs = kwargs
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        """The arguments from which `create(**config)` makes the metric again."""
        names = {"name": self.name, "output_names": self.output_names, "label_names": self.label_names}
        return {**self._kwargs, "metric": type(self).__name__, **names}

    def update(self, labels: Any, preds: Any) -> None:
        """Take in a batch: a list of labels and a list of predictions, or one array of each."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update`, from arrays by name."""
        labels, preds = self._chosen(label, pred)
        self.update(list(labels.values()), list(preds.values()))

    def _chosen(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        choices = (label, self.label_names), (pred, self.output_names)
        return [given if names is None else {n: given[n] for n in names} for given, names in choices]

    def _add(self, total: Any, count: Any) -> None:
        self.sum_metric += total
        self.num_inst += count
        self.global_sum_metric += total
        self.global_num_inst += count

    def reset(self) -> None:
        """Forget every batch."""
        self.sum_metric: Any = 0.0
        self.num_inst: Any = 0
        self.global_sum_metric: Any = 0.0
        self.global_num_inst: Any = 0

    def reset_local(self) -> None:
        """Start `get` afresh, but not `get_global`."""
        self.sum_metric, self.num_inst = 0.0, 0

    def _value(self, total: Any, count: Any) -> Any:
        mean = total / count if count else float("nan")
        return mean.item() if isinstance(mean, numpy.generic) else mean  # NumPy 2 would print its type

    def get(self) -> tuple[Any, Any]:
        """The name and the value, which is NaN before any batch."""
        return self.name, self._value(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        """`get`, over the batches since the last full `reset`."""
        if not self._has_global_stats:
            return self.get()
        return self.name, self._value(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[Any, Any]]:
        """`get` as a list of (name, value) pairs."""
        return _named(*self.get())

    def get_global_name_value(self) -> list[tuple[Any, Any]]:
        """`get_global` as a list of (name, value) pairs."""
        return _named(*self.get_global()) if self._has_global_stats else self.get_name_value()


register = registry.get_register_func(EvalMetric, "metric")
alias = registry.get_alias_func(EvalMetric, "metric")
_create = registry.get_create_func(EvalMetric, "metric")


def create(metric: Any, *args: Any, **kwargs: Any) -> Any:
    """A metric from its name, its configuration, a function of NumPy arrays, or a list of any of these."""
    if callable(metric):
        return CustomMetric(metric, *args, **kwargs)
    if isinstance(metric, list):
        return CompositeEvalMetric([create(each, *args, **kwargs) for each in metric])
    return _create(metric, *args, **kwargs)


@register
@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics that see the same batches. `get` gives a list of names and a list of values."""

    def __init__(
        self,
        metrics: Any = None,
        name: str = "composite",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.metrics: list[EvalMetric] = []
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self.metrics = [create(metric) for metric in metrics or ()]

    def add(self, metric: Any) -> None:
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        if not -len(self.metrics) <= index < len(self.metrics):
            raise BadValueError(f"there is no metric {index} among {len(self.metrics)}")
        return self.metrics[index]

    def update_dict(self, labels: Mapping[str, Any], preds: Mapping[str, Any]) -> None:
        for metric in self.metrics:
            metric.update_dict(*self._chosen(labels, preds))

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def reset(self) -> None:
        for metric in getattr(self, "metrics", ()):
            metric.reset()

    def reset_local(self) -> None:
        for metric in self.metrics:
            metric.reset_local()

    def get(self) -> tuple[Any, Any]:
        return _joined([metric.get() for metric in self.metrics])

    def get_global(self) -> tuple[Any, Any]:
        return _joined([metric.get_global() for metric in self.metrics])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"metrics": [metric.get_config() for metric in self.metrics]}


def _joined(results: list[tuple[Any, Any]]) -> tuple[list[Any], list[Any]]:
    return [x for name, _ in results for x in _as_list(name)], [x for _, v in results for x in _as_list(v)]


@register
class Loss(EvalMetric):
    """The mean of every item of the predictions, which are losses. It ignores the labels."""

    def __init__(self, name: str = "loss", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, _: Any, preds: Any) -> None:
        for pred in _as_list(preds):
            self._add(numpy.asarray(pred).sum(dtype="float64"), pred.size)


@register
class Torch(Loss):
    """`Loss`, under the name "torch"."""

    def __init__(self, name: str = "torch", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)


@register
class Caffe(Loss):
    """`Loss`, under the name "caffe"."""

    def __init__(self, name: str = "caffe", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)


@register
class CustomMetric(EvalMetric):
    """The mean of `feval(label, pred)`, which takes NumPy arrays and returns a value or (total, count)."""

    def __init__(
        self,
        feval: Callable[[Any, Any], Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        check(callable(feval), f"a custom metric needs a function, not {feval!r}")
        if name is None:
            own = getattr(feval, "__name__", type(feval).__name__)
            name = f"custom({own})" if "<" in own else own
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds, self._allow_extra_outputs):
            result = self._feval(label, pred)
            total, count = result if isinstance(result, tuple) else (result, 1)
            self._add(total.item() if isinstance(total, numpy.generic) else total, count)

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError("a CustomMetric holds a function, and so has no configuration")


def np(
    numpy_feval: Callable[[Any, Any], Any], name: str | None = None, allow_extra_outputs: bool = False
) -> CustomMetric:
    """A `CustomMetric`."""
    return CustomMetric(numpy_feval, name, allow_extra_outputs)
