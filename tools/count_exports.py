"""Count the operators that export to ONNX and then give the right answers in ONNX Runtime.

    python -m tools.count_exports

It prints the rows of the table in docs/compatibility.md.
"""

from mxjax._core.errors import MXNetError
from mxjax._core.operator.registry import OPERATORS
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


def main() -> None:
    names, groups = sorted({operator.name for operator in OPERATORS.values()}), {}
    for name in names:
        groups.setdefault(verdict(name), []).append(name)
    print(f"| In ONNX | Of {len(names)} operators | Which |\n|---|---|---|")
    for title, own in sorted(groups.items(), key=lambda item: -len(item[1])):
        which = "" if title.startswith(("Give", "Random")) else ", ".join(f"`{name}`" for name in own)
        print(f"| {title} | {len(own)} | {which} |")


if __name__ == "__main__":
    main()
