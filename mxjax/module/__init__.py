"""MXNet's Module API: symbols bound to data, with parameters, an optimizer and a training loop."""

from mxjax.module.base_module import BaseModule
from mxjax.module.bucketing_module import BucketingModule
from mxjax.module.module import Module
from mxjax.module.python_module import PythonLossModule, PythonModule
from mxjax.module.sequential_module import SequentialModule

__all__ = ["BaseModule", "Module", "BucketingModule", "SequentialModule", "PythonModule", "PythonLossModule"]
