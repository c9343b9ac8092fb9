"""Train the bundled digit classifier with real MXNet, and write it to mxjax/demo/.

    python tools/train_digits.py    # needs mxnet==1.9.1, numpy==1.23.5 and scikit-learn

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (1998, UCI Machine Learning Repository, CC BY 4.0): 1,797 images of 8 x 8 pixels, valued
0 to 16. Training is brief and sees only the first 600, which leaves room for fine-tuning.
"""

from pathlib import Path

import mxnet as mx
import numpy as np
from sklearn.datasets import load_digits

FOLDER = Path(__file__).parent.parent / "mxjax" / "demo"
TRAINING = slice(0, 600)
HELD_OUT = slice(1400, None)
EPOCHS = 8


def network() -> mx.sym.Symbol:
    x = mx.sym.Variable("data", shape=(0, 1, 8, 8)) / 16
    for i, filters in enumerate((16, 32), 1):
        x = mx.sym.Convolution(
            x, num_filter=filters, kernel=(3, 3), pad=(1, 1), no_bias=True, name=f"conv{i}"
        )
        x = mx.sym.BatchNorm(x, fix_gamma=False, name=f"bn{i}")
        x = mx.sym.Activation(x, act_type="relu", name=f"relu{i}")
        x = mx.sym.Pooling(x, pool_type="max", kernel=(2, 2), stride=(2, 2), name=f"pool{i}")
    x = mx.sym.FullyConnected(mx.sym.Flatten(x, name="flatten"), num_hidden=32, name="fc1")
    x = mx.sym.Activation(x, act_type="relu", name="embedding")
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(x, num_hidden=10, name="fc2"), name="softmax")


def main() -> None:
    mx.random.seed(0)
    np.random.seed(0)
    digits = load_digits()
    images, labels = digits.images[:, None].astype("float32"), digits.target.astype("float32")
    module = mx.mod.Module(network())
    module.fit(
        mx.io.NDArrayIter(images[TRAINING], labels[TRAINING], batch_size=50, shuffle=True),
        initializer=mx.init.Xavier(),
        optimizer_params={"learning_rate": 0.02, "momentum": 0.9},
        num_epoch=EPOCHS,
    )
    module.save_checkpoint(str(FOLDER / "digits"), EPOCHS)

    images, labels = images[HELD_OUT], labels[HELD_OUT]
    probabilities = module.predict(mx.io.NDArrayIter(images, labels, batch_size=50)).asnumpy()
    print(f"accuracy on {len(labels)} held-out images: {(probabilities.argmax(1) == labels).mean():.1%}")
    first = [list(labels).index(digit) for digit in range(10)]
    np.savez_compressed(
        FOLDER / "samples.npz",
        data=images[first].astype("uint8"),
        label=labels[first].astype("uint8"),
        mxnet_output=probabilities[first],
    )
    print("the first held-out image of each digit is read as", probabilities[first].argmax(1))


if __name__ == "__main__":
    main()
