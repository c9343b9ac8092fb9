"""Fuzz the file parsers with coverage guidance. Any exception but `MXNetError` is a finding.

    pip install atheris .
    python tools/fuzz_formats.py params -max_total_time=60

`TARGETS` has the parsers' names. Further arguments go to libFuzzer. Most seeds are samples in tests/data.
"""

import contextlib
import gzip
import io
import struct
import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["mxjax", "tarfile", "pickletools"]):
    import tarfile

    from mxjax import MXNetError, optimizer
    from mxjax._core.formats import checkpoints, datasets, exchange, params, recordio, symbol_json, text

SAMPLES = Path(__file__).parent.parent / "tests" / "data"


def saved(path: Path, data: bytes) -> Path:
    path.write_bytes(data)
    return path


def fuzz_params(data: bytes, folder: Path) -> None:
    params.from_bytes(data)


def fuzz_symbol(data: bytes, folder: Path) -> None:
    graph = symbol_json.parse(data)
    assert symbol_json.parse(symbol_json.dump(graph).encode()).heads == graph.heads


def fuzz_recordio(data: bytes, folder: Path) -> None:
    with contextlib.suppress(MXNetError):
        recordio.parse_index(data)
    stream = io.BytesIO(data)
    while (record := recordio.read_record(stream)) is not None:
        with contextlib.suppress(MXNetError):
            recordio.unpack(record)


def fuzz_archive(data: bytes, folder: Path) -> None:
    checkpoints.read(saved(folder / "model.tar", data))


def fuzz_text(data: bytes, folder: Path) -> None:
    path = saved(folder / "table", data)
    for dtype in ("float32", "int64"):
        with contextlib.suppress(MXNetError):
            assert text.load_csv(path, 3, dtype).shape[1:] == (3,)
    with contextlib.suppress(MXNetError):
        features, labels = text.load_libsvm(path, 8)
        assert features.to_dense().shape == (len(labels), 8)
    text.load_image_list(path)


def fuzz_mnist(data: bytes, folder: Path) -> None:
    name = "images.gz" if data.startswith(b"\x1f") else "images"
    datasets.load_mnist(saved(folder / name, data), saved(folder / "labels", MNIST_LABELS))


def fuzz_npz(data: bytes, folder: Path) -> None:
    (exchange.load_npy if data.startswith(b"\x93") else exchange.load_npz)(saved(folder / "arrays", data))


def fuzz_states(data: bytes, folder: Path) -> None:
    optimizer.get_updater(optimizer.SGD()).set_states(data)


def samples(pattern: str) -> list[bytes]:
    return [path.read_bytes() for path in SAMPLES.rglob(pattern)]


def archive(mode: str) -> bytes:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode) as tar:
        for path in SAMPLES.rglob("gluon_1.9.1-*"):
            tar.add(path, path.name)
    return stream.getvalue()


def npy() -> bytes:
    np.save(stream := io.BytesIO(), np.eye(2))
    return stream.getvalue()


MNIST_IMAGES = struct.pack(">4I", 0x803, 2, 2, 2) + bytes(8)
MNIST_LABELS = struct.pack(">2I", 0x801, 2) + bytes(2)
TABLES = [b'1,2.5,"3"\r\n-4e2,nan,inf,\n', b"1,2,3\n", b"1:2 qid:3 0:1.5 7:2 # a\n0\n", b"4\t1.5\t2\ta.jpg\n"]
TARGETS = {
    "params": (fuzz_params, samples("*.params")),
    "symbol": (fuzz_symbol, samples("*-symbol.json")),
    "recordio": (fuzz_recordio, samples("*.rec") + samples("*.idx")),
    "archive": (fuzz_archive, [archive(mode) for mode in ("w", "w:gz", "w:bz2", "w:xz")]),
    "text": (fuzz_text, TABLES),
    "mnist": (fuzz_mnist, [MNIST_IMAGES, gzip.compress(MNIST_IMAGES)]),
    "npz": (fuzz_npz, [*samples("dense.npz"), *samples("list_*.npz"), npy()]),
    "states": (fuzz_states, samples("*.states")),
}


def main(target: str, *flags: str) -> None:
    parse, seeds = TARGETS[target]
    folder = Path(tempfile.mkdtemp(prefix="mxjax-fuzz-"))  # libFuzzer never returns, so this stays behind
    corpus = folder / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        saved(corpus / str(number), seed)

    def attempt(data: bytes) -> None:
        with contextlib.suppress(MXNetError):
            parse(data, folder)

    limits = ["-timeout=5", "-malloc_limit_mb=256", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], str(corpus), *limits, *flags], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
