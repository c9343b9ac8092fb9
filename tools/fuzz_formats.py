"""Fuzz the file parsers with coverage guidance. Any exception but `MXNetError` is a finding.

    pip install atheris .
    python tools/fuzz_formats.py params -max_total_time=60    # or symbol, recordio, archive

Further arguments go to libFuzzer. The samples in tests/data/mxnet are the seeds.
"""

import contextlib
import io
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["mxjax"]):
    from mxjax import MXNetError
    from mxjax.formats import checkpoints, params, recordio, symbol_json

SAMPLES = Path(__file__).parent.parent / "tests" / "data" / "mxnet"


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
    (folder / "model.tar").write_bytes(data)
    checkpoints.read(folder / "model.tar")


TARGETS = {
    "params": (fuzz_params, "*.params"),
    "symbol": (fuzz_symbol, "*-symbol.json"),
    "recordio": (fuzz_recordio, "records_1.9.1.[ri]*"),
    "archive": (fuzz_archive, "gluon_1.9.1-*"),
}


def main(target: str, *flags: str) -> None:
    parse, pattern = TARGETS[target]
    folder = Path(tempfile.mkdtemp(prefix="mxjax-fuzz-"))  # libFuzzer never returns, so this stays behind
    corpus = folder / "corpus"
    corpus.mkdir()
    with (
        tarfile.open(corpus / "samples.tar", "w") if target == "archive" else contextlib.nullcontext() as tar
    ):
        for sample in SAMPLES.glob(pattern):
            if tar:
                tar.add(sample, sample.name)
            else:
                shutil.copy(sample, corpus)

    def attempt(data: bytes) -> None:
        with contextlib.suppress(MXNetError):
            parse(data, folder)

    limits = ["-timeout=5", "-malloc_limit_mb=256", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], str(corpus), *limits, *flags], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
