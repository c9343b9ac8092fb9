"""Identifiers from a graph's names. Only ASCII letters and digits get through, so no name can become code."""

import builtins
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

Words = tuple[str, ...]
"""The parts of a name, such as `("stage1", "conv0")`. Each starts with a letter."""

LONGEST = 24

_PYTHON = frozenset((*keyword.kwlist, *dir(builtins), "self", "l", "I", "O", "exit", "quit", "help"))
MODULE_ATTRIBUTES = frozenset(
    (
        *("eval", "train", "sow", "perturb", "iter_children", "iter_modules", "set_attributes", "set_view"),
        *("deterministic", "use_running_average"),  # which `train` and `eval` overwrite
    )
)
_SHORTER = {"convolution": "conv", "deconvolution": "deconv", "fullyconnected": "linear"}
_KNOWN_WORDS = re.compile(
    "(anchor|attention|basic|block|bottleneck|cell|channel|conv|decoder|dense|detection|encoder|ffn|hard|layer|linear"
    r"|mobile|model|net|next|position|residual|res|shuffle|squeeze|output|transformer|unit|yolo|v\d)"
)


def words(name: str) -> Words:
    """Split a name. A part that starts with a digit stays with the one before, as in `conv4_2`."""
    plain = unicodedata.normalize("NFKD", name[-400:]).encode("ascii", "ignore").decode()
    parts = re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z][a-z])", "_", plain).lower())
    joined = re.findall("[a-z][a-z0-9]*(?:_[0-9][a-z0-9]*)*", "_".join(x for x in parts if x != "fwd"))
    # Gluon often names an operator after the block that it makes up: `flatten0_flatten0`.
    kept = [part for part, before in zip(joined, ["", *joined]) if stem(part) != stem(before)]
    return tuple(part if len(part) <= LONGEST else part[: LONGEST - 4] + part[-2:] for part in kept)


def stem(word: str) -> str:
    """Without its counter."""
    return re.sub(r"(?<!v)[0-9_]+$|(?<=conv)[0-9_]+$", "", word)


def common_prefix(names: Sequence[Words]) -> Words:
    length = next((i for i, column in enumerate(zip(*names)) if len(set(column)) > 1), None)
    return min(names, key=len, default=())[:length]


def usual_prefix(names: Sequence[Words]) -> Words:
    """The scope that most names start with, which is the model's own name."""
    prefix: Words = ()
    while True:
        size = len(prefix) + 1
        counts = Counter(name[:size] for name in names if len(name) > size and name[: size - 1] == prefix)
        if not counts or max(counts.values()) < max(0.6 * len(names), 2):
            return prefix
        prefix = counts.most_common(1)[0][0]


def without(prefix: Words, name: Words) -> Words:
    return name[len(common_prefix([prefix, name])) :] or name[-1:]


def snake_case(word: str) -> str:
    """`linearbottleneck` as `linear_bottleneck`."""
    return "_".join(piece for part in word.split("_") for piece in _KNOWN_WORDS.split(part) if piece)


def class_name(word: str) -> str:
    return "".join(piece.capitalize() for piece in snake_case(word).split("_"))


class Scope:
    """Gives out identifiers that differ from each other, from Python's, and from those in `taken`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken, self._counts = set(taken), Counter[str]()

    def add(self, wish: str) -> str:
        name = f"{wish}_" if wish in _PYTHON else wish
        while name in self.taken:
            self._counts[wish] += 1
            name = f"{wish}{'_' * wish[-1].isdigit()}{self._counts[wish] + 1}"
        self.taken.add(name)
        return name

    def add_words(self, name: Words) -> str:
        return self.add(_shortened(name))

    def add_all(self, names: Sequence[Words]) -> list[str]:
        """Names for the members of a model. Those that would be equal are counted from 1."""
        return self._add_counted(list(map(_shortened, names)))

    def add_siblings(self, names: Sequence[Words]) -> list[str]:
        """Names for a block's members, counted afresh: `conv7` and `conv8` become `conv1` and `conv2`."""
        stems = [_SHORTER.get(stem(name[-1]), stem(name[-1])) for name in names]
        longer = ["_".join(map(stem, name[-2:])) for name in names]
        wishes = [
            long if stems.count(short) > 1 and longer.count(long) == 1 and len(long) <= 16 else short
            for short, long in zip(stems, longer)
        ]
        return self._add_counted(wishes)

    def _add_counted(self, wishes: Sequence[str]) -> list[str]:
        totals, seen, names = Counter(wishes), Counter[str](), []
        for wish in wishes:
            seen[wish] += 1
            names.append(
                self.add(f"{wish}{'_' * wish[-1].isdigit()}{seen[wish]}" if totals[wish] > 1 else wish)
            )
        return names


def _shortened(name: Words) -> str:
    """The whole name if that is short, and otherwise its end or its two ends."""
    forms = ["_".join(parts) for parts in (name, name[-3:], name[-2:], name[:1] + name[-1:], name[-1:])]
    return next((form for form in forms if 0 < len(form) <= LONGEST), "value")
