"""The `mxjax` command.

A subcommand is a module with a docstring, `add_arguments(parser)` and `run(arguments)`, listed in
`_COMMANDS`. `run` may return an exit status. It alone imports JAX, so that help and file conversion start at
once, and so that `mxjax check --module mxnet` works where NumPy is the only dependency installed.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence

import mxjax
from mxjax._core.errors import MXNetError, printable
from mxjax.cli import check, convert, demo, execute, export, inspect, run
from mxjax.cli.progress import print_above
from mxjax.compilation_cache import enable_compilation_cache

__all__ = ["main"]

_COMMANDS = {
    "inspect": inspect,
    "run": run,
    "convert": convert,
    "export": export,
    "demo": demo,
    "check": check,
    "exec": execute,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line. Returns the exit status."""
    name, arguments = _parse(sys.argv[1:] if argv is None else list(argv))
    if name == "exec":  # the program's output, warnings and errors are its own
        return execute.run(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            status = _COMMANDS[name].run(arguments)
            sys.stdout.flush()
    except MXNetError as error:
        _report("error", error)
        return 1
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    return status or 0


def start() -> int:
    """Run the command line as the whole process, which may then keep compiled programs on disk."""
    enable_compilation_cache()
    return main()


def _parse(words: list[str]) -> tuple[str, argparse.Namespace]:
    parser = argparse.ArgumentParser(prog="mxjax", description="Run MXNet models on JAX.")
    parser.add_argument("--version", action="version", version=f"mxjax {mxjax.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        # A shortened flag would stop working when a later release adds a similar one.
        own = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(own)
    # Only a parser without subcommands lets options stand between files.
    if words and words[0] in _COMMANDS and words[0] != "exec":
        return words[0], commands.choices[words[0]].parse_intermixed_args(words[1:])
    arguments = parser.parse_args(words or ["--help"])
    return arguments.command, arguments


def _report(kind: str, message: object) -> None:
    print_above(f"mxjax: {kind}: {printable(' '.join(str(message).splitlines()))}")
