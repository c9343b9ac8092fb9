"""The networks' graphs."""

from typing import Any


def vision(mx: Any, name: str) -> Any:
    return mx.gluon.model_zoo.vision.get_model(name, prefix="net_")


def classifier(mx: Any, name: str) -> Any:
    return vision(mx, name)(mx.sym.var("data"))


def bert(mx: Any, layers: int = 12) -> Any:
    """BERT-base's encoder."""
    sym = mx.sym

    def dense(x: Any, width: int, name: str) -> Any:
        return sym.FullyConnected(x, num_hidden=width, flatten=False, name=name)

    x = sym.Embedding(sym.var("data"), input_dim=1000, output_dim=768, name="words")
    for i in range(layers):
        mixed = dense(x, 3 * 768, f"qkv{i}")
        attention = sym.softmax(sym.contrib.interleaved_matmul_selfatt_qk(mixed, heads=12))
        context = sym.contrib.interleaved_matmul_selfatt_valatt(mixed, attention, heads=12)
        x = sym.LayerNorm(x + dense(context, 768, f"project{i}"), name=f"first{i}")
        hidden = sym.LeakyReLU(dense(x, 3072, f"expand{i}"), act_type="gelu")
        x = sym.LayerNorm(x + dense(hidden, 768, f"reduce{i}"), name=f"second{i}")
    return x


def language_model(mx: Any, units: int, embedding: int) -> Any:
    """AWD-LSTM's three layers, on one sequence."""
    sym = mx.sym
    x = sym.Embedding(sym.var("data"), input_dim=1000, output_dim=embedding, name="words")
    for i, size in enumerate((units, units, embedding)):
        zeros = sym.zeros((1, 1, size))
        x = sym.RNN(
            x, state=zeros, state_cell=zeros, mode="lstm", state_size=size, num_layers=1, name=f"lstm{i}"
        )
    return sym.FullyConnected(x, num_hidden=1000, flatten=False, name="decode")


def residual_chain(mx: Any, nodes: int) -> Any:
    """That many operator nodes, each of which has little to do."""
    x = mx.sym.var("data")
    for i in range(nodes // 4):
        x = x + 0.01 * mx.sym.tanh(mx.sym.FullyConnected(x, num_hidden=64, name=f"dense{i}"))
    return x
