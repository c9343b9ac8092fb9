"""Fetching files and checking their digests, which `gluon.utils` offers."""

import hashlib
import http.client
import os
import shutil
import ssl
import urllib.parse
import urllib.request
import warnings
from pathlib import Path

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import files
from mxjax.base import check

_TIMEOUT = 60  # seconds of silence from a server


def check_sha1(filename: files.PathLike, sha1_hash: str) -> bool:
    """Whether a file has this SHA-1 digest, in hexadecimal.

    Args:
        filename: The file to read.
        sha1_hash: All 40 digits, in lower case.

    Examples:
        >>> open("empty", "w").close()
        >>> mx.gluon.utils.check_sha1("empty", "da39a3ee5e6b4b0d3255bfef95601890afd80709")
        True
    """
    with files.reading(filename) as stream:
        return hashlib.file_digest(stream, "sha1").hexdigest() == sha1_hash  # type: ignore[call-overload]


def download(
    url: str,
    path: files.PathLike | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetch an HTTP or HTTPS URL into a file or folder, unless it is there already. Returns the file's path.

    A download that fails, or whose digest is not `sha1_hash`, is tried again. An earlier file stays whole.

    Args:
        url: The address to fetch.
        path: A file's path, or an existing folder. For a folder or None, the file's name is the end of the
            URL.
        overwrite: Fetch it even if the file is there.
        sha1_hash: The expected SHA-1 digest, in hexadecimal. A file with another one is fetched again.
        retries: The number of further attempts after the first.
        verify_ssl: Whether to check the server's certificate. False warns.

    Examples:
        >>> open("notes.txt", "w").close()  # the file is there, so nothing is fetched
        >>> mx.gluon.utils.download("https://example.com/notes.txt")
        'notes.txt'
    """
    check(retries >= 0, f"retries must not be negative, but is {retries}")
    parts = urllib.parse.urlsplit(url)
    require(parts.scheme in ("http", "https"), f"cannot download {url}: it is not an HTTP or HTTPS URL")
    target = None if path is None else files.path_text(path)
    if target is None or os.path.isdir(target):
        name = Path(parts.path.rpartition("/")[2]).name
        check(name.strip("."), f"{url} does not end in a file name; give one as path")
        target = os.path.join(target or "", name)
    if not overwrite and os.path.exists(target) and (not sha1_hash or check_sha1(target, sha1_hash)):
        return target
    context = ssl.create_default_context() if parts.scheme == "https" else None
    if context and not verify_ssl:
        warnings.warn(f"the certificate of {parts.hostname} is not being verified", stacklevel=2)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    print(f"Downloading {target} from {url}...")
    for attempts_left in range(retries, -1, -1):
        try:
            _fetch(url, target, sha1_hash, context)
            break
        except (OSError, http.client.HTTPException, MXNetError) as error:
            if not attempts_left:
                raise MXNetError(f"cannot download {url}: {error.__cause__ or error}") from error
    return target


def _fetch(url: str, target: str, sha1_hash: str | None, context: ssl.SSLContext | None) -> None:
    with (
        urllib.request.urlopen(url, timeout=_TIMEOUT, context=context) as reply,
        files.replacing(target) as out,
    ):
        shutil.copyfileobj(reply, out)
        out.flush()
        require(not reply.length, f"the connection closed {reply.length} bytes early")
        require(not sha1_hash or check_sha1(out.name, sha1_hash), f"its SHA-1 digest is not {sha1_hash}")


def _get_repo_url() -> str:
    """`$MXNET_GLUON_REPO`, or else the address at which MXNet published models and data sets."""
    default = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com"
    return os.environ.get("MXNET_GLUON_REPO", default).removesuffix("/") + "/"


def _get_repo_file_url(namespace: str, filename: str) -> str:
    return f"{_get_repo_url()}{namespace}/{filename}"
