"""Modules without parameters, whose computation is written in Python."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from mxjax import ndarray as nd
from mxjax.base import check
from mxjax.module.base_module import SGD_PARAMS, UNIFORM, BaseModule
from mxjax.module.checkpoints import Params

__all__ = ["PythonModule", "PythonLossModule"]


class PythonModule(BaseModule):
    """The base of modules without parameters, whose computation is written in Python.

    A subclass defines `_compute_output_shapes`, `forward` and `get_outputs`, and for training `backward` and
    `get_input_grads`.

    Args:
        data_names: The names of its inputs, in the order in which `bind` gets them.
        label_names: The same for its labels, or None.
        output_names: The names of its outputs.
        logger: Where progress and warnings are logged.

    Examples:
        >>> class Double(mx.mod.PythonModule):
        ...     def _compute_output_shapes(self):
        ...         return [("doubled", self.data_shapes[0][1])]
        ...     def forward(self, data_batch, is_train=None):
        ...         self.outputs = [data_batch.data[0] * 2]
        ...     def get_outputs(self, merge_multi_context=True):
        ...         return self.outputs
        >>> Double(["data"], None, ["doubled"]).predict(nd.array([1, 2])).asnumpy().tolist()
        [2.0, 4.0]
    """

    def __init__(
        self,
        data_names: Sequence[str],
        label_names: Sequence[str] | None,
        output_names: Sequence[str],
        logger: Any = logging,
    ) -> None:
        super().__init__(logger)
        self._data_names, self._output_names = list(data_names), output_names
        self._label_names = None if label_names is None else list(label_names)
        self._data_shapes: Any = None
        self._label_shapes: Any = None
        self._output_shapes: Any = None

    @property
    def data_names(self) -> Any:
        return self._data_names

    @property
    def output_names(self) -> Any:
        return self._output_names

    @property
    def data_shapes(self) -> Any:
        return self._data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._output_shapes

    def _compute_output_shapes(self) -> Any:
        """The (name, shape) of each output, from `_data_shapes` and `_label_shapes`."""
        raise NotImplementedError

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: Any = "write",
    ) -> None:
        if self._skips_bind(force_rebind):
            return
        check(grad_req == "write", f"a Python module takes only grad_req='write', not {grad_req!r}")
        check([x[0] for x in data_shapes] == self._data_names, f"the data must be {self._data_names}")
        if label_shapes is not None:
            check(
                [x[0] for x in label_shapes] == self._label_names, f"the labels must be {self._label_names}"
            )
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self._data_shapes, self._label_shapes = data_shapes, label_shapes
        self._output_shapes, self.binded = self._compute_output_shapes(), True

    def get_params(self) -> tuple[Params, Params]:
        return {}, {}

    def init_params(
        self,
        initializer: Any = UNIFORM,
        arg_params: Params | None = None,
        aux_params: Params | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = SGD_PARAMS,
        force_init: bool = False,
    ) -> None:
        self.optimizer_initialized = True

    def update(self) -> None:
        """Nothing, as there are no parameters."""

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        if self._label_shapes is not None:
            check(not pre_sliced, "a Python module takes no pre-sliced labels")
            eval_metric.update(labels, self.get_outputs())


class PythonLossModule(PythonModule):
    """A loss whose output is its input, and whose gradient is `grad_func(scores, labels)`.

    It goes at the end of a `SequentialModule`, with `take_labels=True`. The loss's own value is never
    computed.

    Args:
        name: Its output is named `NAME_output`.
        data_names: A list of one name, for the scores.
        label_names: A list of one name, for the labels.
        logger: Where progress and warnings are logged.
        grad_func: Gets both as NDArrays, and returns the scores' gradient as an NDArray or a NumPy array.
            Without it, a subclass defines `_backward_impl`.

    Examples:
        >>> loss = mx.mod.PythonLossModule(grad_func=lambda scores, labels: scores - labels)
        >>> loss.bind([("data", (2,))], [("softmax_label", (2,))])
        >>> loss.forward_backward(mx.io.DataBatch([nd.array([3, 5])], [nd.array([1, 1])]))
        >>> loss.get_input_grads()[0].asnumpy().tolist()
        [2.0, 4.0]
    """

    def __init__(
        self,
        name: str = "pyloss",
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] = ("softmax_label",),
        logger: Any = logging,
        grad_func: Callable[[Any, Any], Any] | None = None,
    ) -> None:
        super().__init__(data_names, label_names, [f"{name}_output"], logger)
        check(len(data_names) == len(label_names) == 1, "a PythonLossModule takes one input and one label")
        self._name, self._grad_func = name, grad_func
        self._scores: Any = None
        self._labels: Any = None
        self._scores_grad: Any = None

    def _compute_output_shapes(self) -> Any:
        return [(self._output_names[0], self._data_shapes[0][1])]

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._scores = data_batch.data[0]
        if self.for_training if is_train is None else is_train:
            self._labels = data_batch.label[0]

    def backward(self, out_grads: Any = None) -> None:
        check(out_grads is None, "a loss takes no out_grads")
        check(self.for_training, "backward needs a module that is bound with for_training=True")
        self._backward_impl()

    def _backward_impl(self) -> None:
        """Set `_scores_grad`. A subclass without a `grad_func` overrides this."""
        if self._grad_func is None:
            raise NotImplementedError("give a grad_func, or override _backward_impl")
        grad = self._grad_func(self._scores, self._labels)
        self._scores_grad = grad if isinstance(grad, nd.NDArray) else nd.array(grad)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return [self._scores if merge_multi_context else [self._scores]]

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return [self._scores_grad if merge_multi_context else [self._scores_grad]]
