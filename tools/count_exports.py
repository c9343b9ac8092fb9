"""Count the operators that export and then give the right answers: in ONNX Runtime, or as Flax source.

    python -m tools.count_exports [flax]

It prints the rows of the table in docs/compatibility.md.
"""

import sys

from mxjax._core.errors import MXNetError
from mxjax._core.operator.registry import OPERATORS
from tests.export import flax_modules
from tests.export.operators import TRIALS


def verdict(name: str) -> str:
    trials = TRIALS.get(name, [])
    traceable = [trial for trial in trials if not trial.node.operator.is_host_step(trial.node.settings)]
    if not traceable:
        return (
            "Refused: run in Python, on concrete values" if OPERATORS[name].host else "Cannot be in a graph"
        )
    try:
        if any(trial.fault(trial.exported()) for trial in traceable):
            return "Wrong"
    except MXNetError:
        return "Refused: ONNX has no counterpart"
    if any(trial.wanted for trial in traceable):
        return "Give MXNet's recorded answers"
    if any(trial.node.operator.needs_key(trial.node.settings, False) for trial in traceable):
        return "Random: run, and give the right shapes and dtypes"
    return "Give mxjax's answers, as none of MXNet's is recorded for them alone"


def flax_verdict(name: str) -> str:
    trials = list(filter(flax_modules.is_writable, TRIALS.get(name, [])))
    if not trials:
        if OPERATORS[name].host:
            return "Refused: run in Python, on concrete values"
        return "Refused: fused layers" if name in TRIALS else "Cannot be in a graph"
    results, faults = zip(*map(flax_modules.attempt, trials))
    if any(fault and not flax_modules.known_gap(trial) for trial, fault in zip(trials, faults)):
        return "Wrong"
    free = [not result.operators for result in results]
    if all(free):
        return "Give source that needs no mxjax"
    return "Call `mxjax.ops` for some options or dtypes" if any(free) else "Give a call of `mxjax.ops`"


def main() -> None:
    judge, form = (flax_verdict, "Flax source") if sys.argv[1:] == ["flax"] else (verdict, "ONNX")
    names, groups = sorted({operator.name for operator in OPERATORS.values()}), {}
    for name in names:
        groups.setdefault(judge(name), []).append(name)
    print(f"| In {form} | Of {len(names)} operators | Which |\n|---|---|---|")
    for title, own in sorted(groups.items(), key=lambda item: -len(item[1])):
        which = "" if title.startswith(("Give", "Random", "Call")) else ", ".join(f"`{name}`" for name in own)
        print(f"| {title} | {len(own)} | {which} |")


if __name__ == "__main__":
    main()
