"""Replay MXNet's recorded answers on this machine, with mxjax or another implementation of MXNet's API."""

import argparse
import json
import re
from collections import Counter
from typing import Any

from mxjax._core.errors import printable, require
from mxjax._core.formats import files
from mxjax._parity.plan import FAILURES, QUICK_STRIDE, Request
from mxjax._parity.replay import Replay
from mxjax._parity.report import report_of
from mxjax._parity.routes import ROUTES
from mxjax.cli.progress import Progress
from mxjax.cli.text import print_table

_FAILURES_SHOWN = 20
_LONGEST_TIMEOUT = 86_400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "families",
        metavar="FAMILY",
        nargs="*",
        default=[],
        help="such as windows or 'numpy_*' (default: all)",
    )
    add("--quick", action="store_true", help=f"take one case in {QUICK_STRIDE} from each family")
    add(
        "--device",
        type=_device,
        metavar="KIND[:N]",
        help="cpu, gpu or tpu (default: JAX's default device; cpu with --module)",
    )
    add(
        "--route",
        action="append",
        choices=["ops", *ROUTES],
        default=[],
        help="how to call each operator; may be repeated (default: ops and nd)",
    )
    add(
        "--execution",
        choices=["compiled", "interpreted"],
        help="the back end of every route but ops: XLA, or NumPy (default: as in a program)",
    )
    add("--module", metavar="NAME", default="mxjax", help="check this implementation, such as mxnet")
    add("--report", metavar="FILE", help="write each call's outcome as JSON")
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        default=Request.timeout,
        help="the longest that one call may take (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    with Progress("Starting") as progress, Replay(_request(arguments)) as replay:
        _save(report_of(replay), arguments.report)  # a bad path must not cost the whole run
        try:
            for done, call in enumerate(replay):
                failed = sum(outcome.status in FAILURES for outcome in replay.outcomes)
                progress.show(call.family + f", {failed} failed" * bool(failed), done, len(replay.calls))
        finally:
            progress.close()
            report = report_of(replay)
            _save(report, arguments.report)
            _print(report, len(replay.calls))
    return 0 if report["ok"] else 1


def _device(text: str) -> str:
    if not re.fullmatch("[a-zA-Z]+(:[0-9]{1,6})?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a device, such as cpu, gpu or gpu:1")
    return text


def _request(arguments: argparse.Namespace) -> Request:
    routes = list(dict.fromkeys(arguments.route))
    request = Request(
        arguments.module,
        arguments.families,
        arguments.quick,
        routes,
        arguments.device,
        arguments.execution,
        arguments.timeout,
    )
    require(
        0 < request.timeout <= _LONGEST_TIMEOUT, f"--timeout is above 0, and at most {_LONGEST_TIMEOUT:,}"
    )
    require(request.is_own or routes in ([], ["nd"]), "the only route for another module is nd")
    require(request.is_own or not request.execution, "--execution applies only to mxjax")
    require(routes != ["ops"] or not request.execution, "--execution does not apply to the route ops")
    return request


def _save(report: dict[str, Any], path: str | None) -> None:
    if path is not None:
        files.write_bytes(path, f"{json.dumps(report, indent=1)}\n".encode())


def _print(report: dict[str, Any], planned: int) -> None:
    device = report["device"]
    if report.get("device_kind", "cpu") != "cpu":
        device += f" ({report['device_kind']})"
    jax = f", JAX {report['jax']}" if "jax" in report else ""
    name, routes = f"{report['module']} {report['version']}".strip(), ", ".join(report["routes"])
    print(printable(f"{name} on {device}{jax}, NumPy {report['numpy']}. Routes: {routes}") + "\n")
    _print_families(report)
    _print_failures([call for call in report["calls"] if call["status"] in FAILURES])
    _print_verdict(report, planned)


def _print_families(report: dict[str, Any]) -> None:
    extra = [status for status in ("rounded", "listed") if report["total"][status]]
    rows = [
        ["Family", "Calls", "With gradients", "Passed", *map(str.title, extra), "Failed", "Largest error"]
    ]
    for family, tally in [*report["families"].items(), ("Total", report["total"])]:
        counts = [*(tally[key] for key in ("calls", "with_gradients", "passed", *extra)), _failed(tally)]
        error = "" if tally["largest_error"] is None else f"{tally['largest_error']:.0e}"
        rows.append([family, *(f"{count:,}" for count in counts), error.replace("0e+00", "0")])
    print_table(rows, right=range(1, len(rows[0])))


def _print_failures(failures: list[dict[str, Any]]) -> None:
    for call in failures[:_FAILURES_SHOWN]:
        arguments = ", ".join([*call["inputs"], *map("=".join, call["attributes"].items())])
        print("\n" + printable(f"{call['family']}, {call['route']}: {call['operator']}({arguments})"))
        print(printable(f"  {call['status']}: {call['detail']}"))
    if len(failures) > _FAILURES_SHOWN:
        print(f"\n{len(failures) - _FAILURES_SHOWN:,} more calls failed. --report writes them all.")


def _print_verdict(report: dict[str, Any], planned: int) -> None:
    total = report["total"]
    print()
    if back_ends := Counter(call["back_end"] for call in report["calls"] if call["back_end"]):
        places = {"xla": "in XLA", "numpy": "in NumPy", "host": "uncompiled, as they need concrete values"}
        print(f"Calls ran: {'; '.join(f'{back_ends[x]:,} {places[x]}' for x in places if back_ends[x])}.")
    if total["rounded"]:
        print("Rounded: within TF32's tolerance as they run, and within float32's at full precision.")
    if total["listed"]:
        print("Listed: the answer comes from a formula, and MXNet 1.9.1 on a CPU does not give it.")
    if not report["complete"]:
        print(f"The run stopped after {total['calls']:,} of {planned:,} calls.")
    counts = {status: total[status] for status in ("passed", "rounded", "listed") if total[status]}
    print(", ".join(f"{n:,} {word}" for word, n in {"passed": 0, **counts, "failed": _failed(total)}.items()))


def _failed(tally: dict[str, Any]) -> int:
    return sum(tally[status] for status in FAILURES)
