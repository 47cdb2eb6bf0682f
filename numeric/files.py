"""Reading and writing files, with errors that name the file."""

from __future__ import annotations

import io
import json
import os
import secrets
import stat
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["as_json", "figure_format", "read_json", "require_writable", "save_figure", "write_bytes", "write_json"]

LARGEST_FILE = 16 * 2**20


def require_writable(path: str | os.PathLike[str]) -> Path:
    """The file that a path names, after links. Call this before long work, so that its result is not lost."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.is_symlink():
        raise ValueError(f"cannot write {path}: its symbolic links form a loop")
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it is a folder or a device, and a file's name is needed")
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: the folder {target.parent} is not writable")
    return target


def write_json(path: str | os.PathLike[str], data: Any) -> None:
    write_bytes(path, (as_json(data) + "\n").encode("ascii"))


def figure_format(path: str | os.PathLike[str]) -> str:
    """The format that a path's ending names. It checks the path too, so call it before long work."""
    require_writable(path)
    ending = Path(path).suffix.lower().lstrip(".")
    if ending not in ("png", "pdf", "svg"):
        raise ValueError(f"cannot save a plot as {path}: its name must end in .png, .pdf or .svg")
    return ending


def save_figure(figure: Figure, path: str | os.PathLike[str], *, dpi: int = 130) -> None:
    """The figure is drawn in memory first, so a failure leaves an older file as it was."""
    image = io.BytesIO()
    figure.savefig(image, format=figure_format(path), dpi=dpi)
    write_bytes(path, image.getvalue())


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """The file is replaced in one step, so an interruption leaves the old one or the new one.

    It keeps its mode, and its owner and group as far as the system allows. A symbolic link to it stays a link.
    """
    target = require_writable(path)
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        old = target.stat() if target.exists() else None
        mode = 0o666 if old is None else 0o600  # nobody may open the draft of a private file
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if old is not None:
            _inherit(draft, old)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _inherit(draft: Path, old: os.stat_result) -> None:
    # Only root may give a file away, and some file systems have neither owners nor modes.
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(old.st_mode))


def as_json(data: Any, indent: str = "") -> str:
    """JSON with a line for each field and for each row of a table."""
    inner = indent + "  "
    if isinstance(data, dict) and data:
        rows = [f"{inner}{json.dumps(name)}: {as_json(value, inner)}" for name, value in data.items()]
        return "{\n" + ",\n".join(rows) + f"\n{indent}}}"
    if isinstance(data, list) and data:
        return "[\n" + ",\n".join(inner + json.dumps(row, allow_nan=False) for row in data) + f"\n{indent}]"
    return json.dumps(data, allow_nan=False)


def read_json(path: str | os.PathLike[str]) -> Any:
    """Takes UTF-8, UTF-16 and UTF-32, with or without a byte order mark."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > LARGEST_FILE:
        raise ValueError(f"{path} is larger than {LARGEST_FILE // 2**20} MiB, the limit for a certificate")
    if not content.strip():
        raise ValueError(f"{path} is empty")
    try:
        return json.loads(content, parse_float=_number, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from error


def _number(digits: str) -> float:
    """Some programs write every number with a point, row numbers included."""
    value = float(digits)
    return int(value) if value.is_integer() and abs(value) <= 2**53 else value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A reader would see the first of two values, and a parser takes the last."""
    if repeated := [name for name, times in Counter(name for name, _ in pairs).items() if times > 1]:
        raise ValueError(f"the field {repeated[0]!r} occurs twice")
    return dict(pairs)
