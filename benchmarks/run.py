"""Time mxjax beside real MXNet and other libraries, in turns, and check that their outputs agree.

python benchmarks/run.py --mxnet MXNET_VENV/bin/python [--write] [GROUP or JOB ...]
python benchmarks/run.py --gpu [--write] [JOB ...]
"""

import argparse
import os
import shutil
import sys

import cold
import jobs
import machine
import report
import results
import startup
from measure import Failure, measure

NAMES = {"cold": cold.JOBS, **jobs.GROUPS, "startup": startup.JOBS}
CPU_GROUPS = [group for group in NAMES if not group.startswith("gpu")]


def parse() -> tuple[argparse.Namespace, list[tuple[str, str]]]:
    """The options, and the group and name of each job to run."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("chosen", nargs="*", help=f"jobs, or groups: {', '.join(CPU_GROUPS)}")
    parser.add_argument(
        "--write", action="store_true", help="record these rows, and update docs/performance.md"
    )
    parser.add_argument(
        "--no-baselines", action="store_true", help="without ONNX Runtime, SciPy, Flax, PyTorch"
    )
    parser.add_argument("--against", metavar="CHECKOUT", help="also time the mxjax in another checkout")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--mxnet", help="a Python that has real MXNet")
    mode.add_argument("--gpu", action="store_true", help="time ResNet-50 and BERT beside Flax and PyTorch")
    mode.add_argument(
        "--gpu-trial", action="store_true", help="try the code of --gpu on the CPU, at a small size"
    )
    options = parser.parse_intermixed_args()

    groups = ["gpu"] if options.gpu else ["gpu-trial"] if options.gpu_trial else CPU_GROUPS
    known, chosen = [(group, name) for group in groups for name in NAMES[group]], {*options.chosen}
    if unknown := chosen.difference(*known):
        listing = "".join(f"\n  {group}: {'; '.join(NAMES[group])}" for group in groups)
        parser.error(f"no such job or group: {'; '.join(sorted(unknown))}. There are:{listing}")
    selected = [job for job in known if not chosen or chosen & {*job}]
    if options.gpu_trial and options.write:
        parser.error("a trial's times say nothing about a GPU, so they cannot be written")
    if options.gpu and not machine.gpu():
        parser.error("JAX finds no CUDA device; --gpu-trial tries the same code on the CPU")
    if groups == CPU_GROUPS and any(group != "startup" for group, _ in selected):
        if not (found := shutil.which(options.mxnet or "")):
            parser.error("--mxnet must name a Python that has real MXNet")
        options.mxnet = os.path.abspath(found)
    if groups == CPU_GROUPS and not chosen and not machine.has_bfloat16():
        print("Left out: bfloat16, for which this processor has no instructions. Name it to run it.")
        selected = [job for job in selected if job[0] != "bfloat16"]
    return options, selected


def installed(selected: list[tuple[str, str]], mxnet: str | None) -> set[str]:
    """The baselines of these jobs that can run."""
    wanted = {
        x for group, name in selected if group in jobs.GROUPS for x in jobs.GROUPS[group][name].baselines
    }
    for baseline in sorted(wanted):
        if reason := machine.lacking(baseline, mxnet):
            print(f"Left out: {baseline}, because {reason}.")
            wanted.remove(baseline)
    return wanted


def main() -> None:
    options, selected = parse()
    baselines = set() if options.no_baselines else installed(selected, options.mxnet)
    description = machine.description(options.gpu) if options.write else None
    failed = []
    for group, name in selected:
        try:
            if group in jobs.GROUPS:
                row = measure(group, name, options.mxnet, baselines, options.against)
            else:
                row = cold.JOBS[name](options.mxnet) if group == "cold" else startup.JOBS[name]()
        except Failure as failure:
            print(f"{name}: FAILED: {failure}", file=sys.stderr)
            failed.append(name)
            continue
        row = {"group": group, "name": name, **row, "machine": description}
        print(report.progress(row), flush=True)
        if options.write:
            for figures in ("ms", "speed-up", "error"):  # another checkout's are only shown
                row.get(figures, {}).pop("other", None)
            row.pop("other's first", None)
            results.record(row, "gpu" if options.gpu else "cpu")
    if options.write and len(failed) < len(selected):
        report.write()
    if failed:
        sys.exit(f"Failed, and not recorded: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
