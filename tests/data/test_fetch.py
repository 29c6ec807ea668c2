import gzip
import hashlib
import socket
import threading
from dataclasses import astuple, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import torchvision

from parambudget.data import fetch as fetching
from parambudget.data import idx
from parambudget.data.catalog import FASHION_MNIST, MNIST
from parambudget.system.errors import InputError
from tests.samples import MNIST_FOLDER

CONTENT = {name: name.encode() * 500 for name in idx.FILES}
TOY = replace(MNIST, checksums={n: hashlib.sha256(c).hexdigest() for n, c in CONTENT.items()})


class Mirror(BaseHTTPRequestHandler):
    """The first part of the path says how the mirror behaves."""

    def do_GET(self):
        _, manner, file = self.path.split("/")
        self.server.manners.append(manner)
        body = gzip.compress(CONTENT[file.removesuffix(".gz")])
        if manner == "forbidding":
            return self.send_error(403)
        if manner == "silent":
            return self.server.closing.wait(30)
        body = {"html": b"<html>Sign in</html>", "wrong": gzip.compress(b"other")}.get(manner, body)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if manner == "dripping":
            for byte in body:
                self.server.closing.wait(0.2)
                self.wfile.write(bytes([byte]))
        else:
            self.wfile.write(body[:20] if manner in ("truncating", "stalling") else body)
        if manner == "stalling":
            self.server.closing.wait(30)
        return None

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_outside_source(monkeypatch, tmp_path):
    monkeypatch.setattr(torchvision.datasets.MNIST, "mirrors", [])
    monkeypatch.setattr(torchvision.datasets.FashionMNIST, "mirrors", [])
    monkeypatch.setattr(fetching, "SHIPPED_DATA", tmp_path / "shipped")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.manners, server.closing = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # the client hangs up on purpose
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closing.set()
        server.shutdown()


def fetched(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*")}


def fill(folder, spell=str, pack=bytes):
    folder.mkdir(parents=True)
    for name, content in CONTENT.items():
        (folder / spell(name)).write_bytes(pack(content))


@pytest.mark.parametrize(
    "manner", ["forbidding", "html", "wrong", "truncating", "silent", "stalling", "dripping"]
)
def test_a_bad_mirror_is_passed_over(server, manner, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(fetching, "STALL_SECONDS", 2)
    monkeypatch.setattr(fetching, "DOWNLOAD_SECONDS", 4)
    torchvision.datasets.MNIST.mirrors.append(f"{server.url}/good/")
    fetching.fetch(TOY, [f"{server.url}/{manner}"], tmp_path / "out")
    assert fetched(tmp_path / "out") == CONTENT
    assert capsys.readouterr().out.count(f"Passing over {server.url}/{manner}") == 1


def test_a_mirror_that_refuses_connections_is_passed_over(server, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        refusing = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        fetching.fetch(TOY, [refusing, f"{server.url}/good"], tmp_path / "out")
    assert fetched(tmp_path / "out") == CONTENT


def test_each_file_comes_from_the_nearest_source_that_has_it(server, tmp_path, capsys):
    mine, shipped = tmp_path / "mine", tmp_path / "shipped/mnist"
    fill(mine)
    fill(shipped)
    torchvision.datasets.MNIST.mirrors.append(f"{server.url}/good/")
    (mine / idx.FILES[2]).write_bytes(b"damaged")
    for folder in (mine, shipped):
        (folder / idx.FILES[3]).unlink()
    fetching.fetch(TOY, [str(mine)], tmp_path / "out")
    lines = capsys.readouterr().out.splitlines()
    origins = [line.split(" from ")[1] for line in lines if line.startswith("Took")]
    assert origins == [str(mine), str(mine), str(shipped), f"{server.url}/good/"]
    assert fetched(tmp_path / "out") == CONTENT


@pytest.mark.parametrize(
    ("place", "spell", "pack"),
    [
        ("", "{}.gz".format, gzip.compress),
        ("", "{}.gz".format, bytes),
        ("", lambda name: name.replace("-idx", ".idx"), bytes),
        ("MNIST/raw", str, bytes),
    ],
)
def test_a_folder_is_read_as_downloads_leave_it(tmp_path, place, spell, pack):
    fill(tmp_path / "mine" / place, spell, pack)
    fetching.fetch(TOY, [str(tmp_path / "mine")], tmp_path / "out")
    assert fetched(tmp_path / "out") == CONTENT


def test_if_all_fail_the_message_says_which_files_to_put_where(server, tmp_path):
    with pytest.raises(InputError) as raised:
        fetching.fetch(TOY, [f"{server.url}/truncating", "nowhere"], tmp_path / "out")
    for expected in (*(f"{name}.gz" for name in idx.FILES), "`data_sources:`"):
        assert expected in str(raised.value)
    assert fetched(tmp_path / "out") == {}


def test_the_shipped_copy_is_mnist():
    found = {name: idx.content_checksum(MNIST_FOLDER / f"{name}.gz") for name in idx.FILES}
    assert found == MNIST.checksums


def test_fashion_mnist_comes_from_debians_folder_or_its_own_mirrors(tmp_path, server, monkeypatch):
    toy = replace(FASHION_MNIST, checksums=TOY.checksums, debian_folder=str(tmp_path / "debian"))
    with pytest.raises(InputError, match="install Debian's dataset-fashion-mnist"):
        fetching.fetch(toy, [], tmp_path / "none")
    monkeypatch.setattr(torchvision.datasets.FashionMNIST, "mirrors", [f"{server.url}/sound/"])
    fetching.fetch(toy, [], tmp_path / "downloaded")
    fill(tmp_path / "debian")
    server.manners.clear()
    fetching.fetch(toy, [], tmp_path / "copied")
    assert fetched(tmp_path / "downloaded") == fetched(tmp_path / "copied") == CONTENT
    assert server.manners == []


@pytest.mark.skipif(not Path(FASHION_MNIST.debian_folder).is_dir(), reason="not installed")
def test_the_checksums_and_the_scaling_of_fashion_mnist_fit_debians_copy(tmp_path):
    fetching.fetch(FASHION_MNIST, [], tmp_path)
    pixels = np.frombuffer(idx.read(tmp_path / idx.TRAIN_IMAGES)[1], np.uint8) / 255
    assert (pixels.mean(), pixels.std()) == pytest.approx(astuple(FASHION_MNIST.scaling), abs=5e-5)
