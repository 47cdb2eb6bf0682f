"""The public data sets that have recipes, as images of shape (1, height, width) with values in [0, 1]."""

import gzip
import hashlib
import io
import math
import os
import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .data.examples import LabelledBatch
from .runtime.progress import track

__all__ = ["NAMES", "load"]

NAMES = ("digits", "mnist", "fashion-mnist")

_FILES = ("train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")
_DIGITS_FOR_TRAINING = 1500
_TIMEOUT, _RETRIES = 30.0, 2  # the seconds for which a server may stay silent, and the attempts after the first
_GZIP, _UNSIGNED_BYTES = b"\x1f\x8b", b"\x00\x00\x08"  # the first bytes of a gzip file, and of an IDX file


@dataclass(frozen=True)
class _Source:
    """Where the four files are, and the SHA-256 of each once unpacked: mirrors differ in their gzip wrappers."""

    url: str
    checksums: tuple[str, ...]


_SOURCES: Mapping[str, _Source] = {
    "mnist": _Source(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        (
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
    ),
    "fashion-mnist": _Source(
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        (
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ),
    ),
}


def load(
    name: str, *, data_dir: str | os.PathLike[str] | None = None, progress: bool = False
) -> tuple[LabelledBatch, LabelledBatch]:
    """Load one of the public data sets, as images of shape (1, height, width) with values in [0, 1].

    The digits come with scikit-learn. The checksums of the others must match, since a certificate names its data
    set.

    Args:
        name: one of `NAMES`, which are "digits", "mnist" and "fashion-mnist".
        data_dir: a folder with the four IDX files, gzipped or not. By default they are downloaded to the user's
            cache.
        progress: whether to report a download on standard error.

    Returns:
        The training set and the test set, each as (images, labels).

    Raises:
        ValueError: if the name is unknown, or a file is missing, damaged, of another data set or cannot be fetched.

    Example:
        >>> from genbounds import nn
        >>> (x, y), (test_x, test_y) = nn.datasets.load("digits")
        >>> tuple(x.shape), len(test_y)
        ((1500, 1, 8, 8), 297)
    """
    if require_name(name) == "digits":
        if data_dir is not None:
            raise ValueError(f"data_dir={str(data_dir)!r} is for {' and '.join(_SOURCES)}; the digits are built in")
        return _digits()
    if data_dir is None:
        files = track(_FILES, len(_FILES), f"Fetching {name}" if progress else None)
        paths = [_download(name, file) for file in files]
    else:
        paths = [_find(Path(data_dir).expanduser(), file) for file in _FILES]
    x, y, test_x, test_y = (_read(name, file, path) for file, path in zip(_FILES, paths, strict=True))
    return (x.unsqueeze(1) / 255, y.long()), (test_x.unsqueeze(1) / 255, test_y.long())


def require_name(name: str) -> str:
    if name not in NAMES:
        raise ValueError(f"the data set must be one of {', '.join(NAMES)}, got {name!r}")
    return name


def _digits() -> tuple[LabelledBatch, LabelledBatch]:
    from sklearn.datasets import load_digits  # slow to import

    digits = load_digits()
    # The file has no test set, so one is split off by a shuffle that never changes.
    order = np.random.RandomState(0).permutation(len(digits.target))
    x = torch.tensor(digits.images[order] / 16, dtype=torch.float32).unsqueeze(1)
    y = torch.tensor(digits.target[order]).long()
    return (x[:_DIGITS_FOR_TRAINING], y[:_DIGITS_FOR_TRAINING]), (x[_DIGITS_FOR_TRAINING:], y[_DIGITS_FOR_TRAINING:])


def _find(folder: Path, file: str) -> Path:
    if not folder.is_dir():
        raise ValueError(f"data_dir must be a folder, got {str(folder)!r}")
    # Some unpackers write "images.idx3" for "images-idx3".
    for spelling in file, file.replace("-idx", ".idx"):
        for path in folder / spelling, folder / f"{spelling}.gz", folder / spelling / spelling:
            if path.is_file():
                return path
    raise ValueError(f"data_dir={str(folder)!r} has neither {file} nor {file}.gz; it needs {', '.join(_FILES)}")


def _read(name: str, file: str, path: Path) -> Tensor:
    try:
        content = _decompress(path.read_bytes(), str(path))
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from error
    values = _parse_idx(content, str(path))
    checksum = hashlib.sha256(content).hexdigest()
    if checksum != _checksum(name, file):
        known = [f"{part} of {other}" for other in _SOURCES for part in _FILES if _checksum(other, part) == checksum]
        reason = f"it is {known[0]}" if known else "its checksum differs"
        raise ValueError(f"{path} is not {file} of {name}: {reason}. For data of your own, call genbounds.nn.certify")
    return torch.tensor(values)


def _download(name: str, file: str) -> Path:
    import pooch

    def unpacking(url: str, destination: str, registry: object) -> None:
        packed = io.BytesIO()
        pooch.HTTPDownloader(timeout=_TIMEOUT)(url, packed, registry)
        Path(destination).write_bytes(_decompress(packed.getvalue(), url))

    url = f"{_SOURCES[name].url}{file}.gz"
    cache = Path(os.environ.get("GENBOUNDS_CACHE") or pooch.os_cache("genbounds")) / name
    files = pooch.Pooch(cache, "", {file: f"sha256:{_checksum(name, file)}"}, {file: url}, retry_if_failed=_RETRIES)
    try:
        return Path(files.fetch(file, downloader=unpacking))
    except (OSError, ValueError) as error:
        raise ValueError(
            f"{name} could not be downloaded from {url}: {error}\nPut its four IDX files in a folder, and give that as "
            "data_dir (--data-dir on the command line)."
        ) from error


def _checksum(name: str, file: str) -> str:
    return _SOURCES[name].checksums[_FILES.index(file)]


def _decompress(content: bytes, origin: str) -> bytes:
    """Remove gzip wrappers. The content decides, as browsers and servers pack and unpack without renaming."""
    for _ in range(2):
        if content.startswith(_GZIP):
            try:
                content = gzip.decompress(content)
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise ValueError(f"{origin} is a truncated or damaged gzip file ({error}); fetch it again") from error
    return content


def _parse_idx(content: bytes, origin: str) -> NDArray[np.uint8]:
    """The array in unpacked IDX content: a magic number, the length of each axis, then the values."""
    if len(content) < 4 or not content.startswith(_UNSIGNED_BYTES):
        found = f"starts with {content[:24]!r}" if content else "is empty"
        raise ValueError(f"{origin} is not an IDX file of unsigned bytes: it {found}")
    axes = content[3]
    start = 4 + 4 * axes
    if len(content) < start:
        raise ValueError(f"{origin} is truncated within its header; fetch it again")
    shape = struct.unpack(f">{axes}I", content[4:start])
    expected, found_bytes = math.prod(shape), len(content) - start
    if found_bytes != expected:
        raise ValueError(
            f"{origin} is {'truncated' if found_bytes < expected else 'too long'}: its header announces shape {shape}, "
            f"which is {expected} values, and it holds {found_bytes}; fetch it again"
        )
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)
