"""Run a Python program that says `import mxnet`, unchanged."""

import argparse
import os
import runpy
import sys
import traceback

from mxjax._core.errors import printable
from mxjax.compatibility import install_as_mxnet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", dest="module", action="store_true", help="run a module, as python -m does")
    parser.add_argument(
        "program", nargs=argparse.PARSER, metavar="SCRIPT", help="the script, and then its own arguments"
    )


def run(arguments: argparse.Namespace) -> int:
    name = arguments.program[0]
    if not arguments.module and not os.path.exists(name):
        return _cannot_run(name, "there is no such file")
    sys.argv = arguments.program
    sys.path.insert(0, os.getcwd() if arguments.module else os.path.dirname(os.path.realpath(name)))
    install_as_mxnet()
    try:
        if arguments.module:
            runpy.run_module(name, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(name, run_name="__main__")
    except ImportError as error:
        _, *frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        if any(frame.f_globals is not vars(runpy) for frame in frames):
            raise  # the program's own
        return _cannot_run(name, error)
    return 0


def _cannot_run(name: str, cause: object) -> int:
    print(f"mxjax: error: cannot run {name!r}: {printable(str(cause))}", file=sys.stderr)
    return 1
