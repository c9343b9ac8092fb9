"""Classify ten handwritten digits with a bundled MXNet checkpoint."""

import argparse

import numpy as np

from mxjax import demo

_SHADES = " .:-=+*#@"
_PER_LINE = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> None:
    from mxjax.loader import load

    model, samples = load(demo.PREFIX), demo.samples()
    probabilities = np.asarray(model(data=samples.data)[0])
    print(f"A convolutional network that MXNet 1.9.1 trained and saved, now running on JAX:\n{model}")
    cards = [_card(*each) for each in zip(samples.data[:, 0], samples.label, probabilities)]
    for start in range(0, len(cards), _PER_LINE):
        print()
        for line in zip(*cards[start : start + _PER_LINE]):
            print("".join(part.ljust(15) for part in line).rstrip())
    right = (probabilities.argmax(axis=1) == samples.label).sum()
    difference = np.abs(probabilities - samples.mxnet_output).max()
    print(f"\n{right} of {len(cards)} held-out digits are right.")
    print(f"The largest difference from MXNet's own output is {difference:.0e}.")
    print("Digits: E. Alpaydin and C. Kaynak, UCI Machine Learning Repository (CC BY 4.0).")


def _card(image: np.ndarray, label: int, probabilities: np.ndarray) -> list[str]:
    """The lines of one digit's picture and verdict."""
    guess = probabilities.argmax()
    picture = ["".join(_SHADES[pixel // 2] for pixel in row) for row in image]
    return [*picture, f"{guess} ({probabilities[guess]:.0%})" + ("" if guess == label else f", is {label}")]
