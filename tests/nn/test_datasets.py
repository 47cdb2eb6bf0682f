"""Reading and downloading, on a tiny stand-in for MNIST and a server on loopback."""

import functools
import gzip
import hashlib
import struct
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from genbounds.nn import datasets, recipes
from genbounds.nn.recipes import augment

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"
PIXELS = np.random.default_rng(0).integers(256, size=(12, 28, 28), dtype=np.uint8)


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.astype(np.uint8).tobytes()


FILES = {
    IMAGES: idx(PIXELS[:8]),
    LABELS: idx(np.arange(8)),
    "t10k-images-idx3-ubyte": idx(PIXELS[8:]),
    "t10k-labels-idx1-ubyte": idx(np.arange(4)),
}


def stand_in(monkeypatch, name="mnist", url=""):
    checksums = tuple(hashlib.sha256(content).hexdigest() for content in FILES.values())
    monkeypatch.setitem(datasets._SOURCES, name, datasets._Source(url, checksums))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files").mkdir()
    for name, content in FILES.items():
        (tmp_path / "files" / f"{name}.gz").write_bytes(gzip.compress(content))
    return tmp_path / "files"


@pytest.fixture
def mishaps():
    """What goes wrong with the next requests, in order."""
    return []


@pytest.fixture
def served(folder, mishaps, tmp_path, monkeypatch):
    """Serve the folder as MNIST's source, and list the requests."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            mishap = mishaps.pop(0) if mishaps else None
            if mishap == "silence":
                self.rfile.read()  # until the client gives up
            elif mishap == "busy":
                self.send_error(503)
            elif mishap == "cut off":
                self.send_response(200)
                self.send_header("Content-Length", "1000")
                self.end_headers()
            else:
                super().do_GET()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        stand_in(monkeypatch, url=f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("GENBOUNDS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))  # between attempts
        yield requests
        server.shutdown()


def assert_is_the_stand_in(loaded):
    (x, y), (test_x, test_y) = loaded
    assert torch.equal(torch.cat([x, test_x]), torch.tensor(PIXELS).unsqueeze(1) / 255)
    assert (y.tolist(), test_y.tolist()) == (list(range(8)), list(range(4)))


@pytest.mark.parametrize(
    ("name", "wrappers"),
    [
        (f"{IMAGES}.gz", 1),
        (IMAGES, 0),
        (f"{IMAGES}.gz", 0),
        (IMAGES, 1),
        (f"{IMAGES}.gz", 2),
        ("train-images.idx3-ubyte", 0),
    ],
)
def test_files_are_read_however_they_were_unpacked(folder, monkeypatch, name, wrappers):
    stand_in(monkeypatch)
    (folder / f"{IMAGES}.gz").unlink()
    content = FILES[IMAGES]
    for _ in range(wrappers):
        content = gzip.compress(content)
    (folder / name).write_bytes(content)
    assert_is_the_stand_in(datasets.load("mnist", data_dir=str(folder)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(gzip.compress(FILES[IMAGES])[:-20], "truncated or damaged gzip", id="cut gzip"),
        pytest.param(FILES[IMAGES][:-1], r"truncated: its header announces shape \(8, 28, 28\)", id="cut values"),
        pytest.param(FILES[IMAGES][:9], "truncated within its header", id="cut header"),
        pytest.param(FILES[IMAGES] + b"\n", "too long", id="long"),
        pytest.param(b"", "is empty", id="empty"),
        pytest.param(b"<!DOCTYPE html>", "not an IDX file.*DOCTYPE", id="web page"),
        pytest.param(FILES[LABELS], f"it is {LABELS} of mnist", id="swapped"),
        pytest.param(idx(255 - PIXELS[:8]), "checksum differs", id="altered"),
    ],
)
def test_a_wrong_file_is_named(folder, monkeypatch, content, message):
    stand_in(monkeypatch)
    (folder / f"{IMAGES}.gz").write_bytes(content)
    with pytest.raises(ValueError, match=f"{IMAGES}.gz .*{message}"):
        datasets.load("mnist", data_dir=folder)


def test_one_data_set_is_not_taken_for_the_other(folder, monkeypatch):
    stand_in(monkeypatch, "fashion-mnist")
    with pytest.raises(ValueError, match="of fashion-mnist"):
        datasets.load("mnist", data_dir=folder)


def test_bad_arguments_are_named(tmp_path):
    with pytest.raises(ValueError, match="one of digits, mnist, fashion-mnist, got 'cifar'"):
        recipes.certify_dataset("cifar")
    with pytest.raises(ValueError, match="must be a folder"):
        datasets.load("mnist", data_dir=tmp_path / "absent")
    with pytest.raises(ValueError, match=f"neither {IMAGES} nor"):
        datasets.load("mnist", data_dir=tmp_path)
    with pytest.raises(ValueError, match="built in"):
        datasets.load("digits", data_dir=tmp_path)


def test_a_download_is_cached_and_a_damaged_cache_is_mended(served, tmp_path):
    assert_is_the_stand_in(datasets.load("mnist"))
    assert_is_the_stand_in(datasets.load("mnist"))
    assert len(served) == 4
    (tmp_path / "cache" / "mnist" / LABELS).write_bytes(b"damaged")
    assert_is_the_stand_in(datasets.load("mnist"))
    assert served[4:] == [f"/{LABELS}.gz"]


def test_a_download_with_the_wrong_checksum_is_not_kept(served, folder, tmp_path):
    (folder / f"{IMAGES}.gz").write_bytes(gzip.compress(idx(255 - PIXELS[:8])))
    with pytest.raises(ValueError, match="SHA256"):
        datasets.load("mnist")
    assert list((tmp_path / "cache" / "mnist").iterdir()) == []


def test_a_failed_download_points_to_data_dir(served, folder):
    (folder / f"{LABELS}.gz").unlink()
    with pytest.raises(ValueError, match=r"404.*\n.*data_dir"):
        datasets.load("mnist")


def test_a_download_is_tried_again(served, mishaps):
    mishaps += ["busy", "cut off"]
    assert_is_the_stand_in(datasets.load("mnist"))
    assert served.count(f"/{IMAGES}.gz") == 3


def test_a_silent_server_is_given_up_on(served, mishaps, monkeypatch):
    monkeypatch.setattr(datasets, "_TIMEOUT", 0.05)
    mishaps += ["silence"] * 3
    with pytest.raises(ValueError, match=r"timed out. \(read timeout=0.05\)\s+.*data_dir"):
        datasets.load("mnist")


def test_the_digits_have_a_test_set_of_their_own():
    (x, y), (test_x, _) = datasets.load("digits")
    assert (x.shape, test_x.shape) == ((1500, 1, 8, 8), (297, 1, 8, 8))
    assert (x.min(), x.max(), y.unique().tolist()) == (0, 1, list(range(10)))
    assert torch.cdist(x.flatten(1), test_x.flatten(1)).min() > 0.1


def test_augmentation_moves_images_within_its_limits():
    dots = torch.zeros(200, 1, 9, 9)
    dots[:, 0, 4, 4] = 1
    assert torch.allclose(augment.Affine(0, 0, 0, pixels=0)(dots), dots, atol=1e-5)
    columns = augment.Affine(0, 0, 0, pixels=2)(dots).sum((1, 2)) @ (torch.arange(9.0) - 4)
    assert 1.8 < columns.abs().max() <= 2
    assert augment.flip_and_shift(dots)[:, 0, 3:6, 3:6].sum() == 200
