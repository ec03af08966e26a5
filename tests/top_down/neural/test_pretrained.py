"""Getting the pretrained network, and running it as its authors do."""

import os
import shutil
import socket
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest

import vocus
from vocus.core.progress import silent
from vocus.demo.scenes import scene
from vocus.errors import FileError
from vocus.top_down.neural.layers import Sequential
from vocus.top_down.neural.pretrained import FILE, REPOSITORY, pretrained_trunk, published_layers
from vocus.top_down.neural.trunk import ONE, STAGES

EXAMPLE = scene(0, shape=(96, 128), size=(24, 30), clutter=4)
OTHER_WAYS = r'model=FOLDER \(--model\).*method="appearance"'


@pytest.fixture
def uncached(monkeypatch):
    """The hub's cache is empty. Takes a function that stands in for the download."""
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda *_, **__: None)
    return lambda download: monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)


def test_the_maps_agree_with_timm(network):
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    model = timm.create_model(REPOSITORY.partition("/")[2]).eval()
    model.load_state_dict(pytest.importorskip("safetensors.torch").load_file(network))
    colors = (EXAMPLE.image[None, :91, :119] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    batch = np.pad(colors * ONE, [(0, 0)] * 3 + [(0, 1)]).round().astype(np.int16)
    numbers = iter(published_layers(network))
    with torch.inference_mode():
        theirs = torch.from_numpy(colors).float().permute(0, 3, 1, 2)
        theirs = model.blocks[0](model.bn1(model.conv_stem(theirs)))
        for stage, block in zip(STAGES, model.blocks[1:], strict=False):
            batch, theirs = (
                Sequential([*stage.values()], [next(numbers) for _ in stage])(batch),
                block(theirs),
            )
            expected = theirs.permute(0, 2, 3, 1).numpy()
            assert np.linalg.norm(batch / ONE - expected) < 0.05 * np.linalg.norm(expected)


def test_the_download_reports_its_progress(network, uncached):
    reports = []
    uncached(lambda *_, **__: reports.append("download") or str(network))
    pretrained_trunk(None, lambda *report: reports.append(report))
    (what, done, total), download, last = reports
    assert ("download" in what, done, download, last) == (True, 0, "download", (what, total, total))


def test_a_folder_or_a_file_takes_the_place_of_the_download(network, uncached, tmp_path):
    uncached(lambda *_, **__: pytest.fail("it downloads"))
    shutil.copy(network, tmp_path / FILE)
    expected = pretrained_trunk(network, silent)
    assert vocus.learn(EXAMPLE, model=str(tmp_path)).method.trunk == expected


def test_other_weights_are_refused_by_their_checksum(tmp_path):
    (tmp_path / FILE).write_bytes(bytes(1000))
    with pytest.raises(FileError, match=f"checksum.*{OTHER_WAYS}"):
        vocus.learn(EXAMPLE, model=tmp_path)


def test_a_damaged_download_is_named_by_the_file_that_must_go(uncached, tmp_path):
    """The hub's cache has links to its files, and restores a link without downloading again."""
    (tmp_path / "blob").write_bytes(bytes(1000))
    (tmp_path / FILE).symlink_to(tmp_path / "blob")
    uncached(lambda *_, **__: str(tmp_path / FILE))
    with pytest.raises(FileError, match=r"blob: .*checksum"):
        vocus.learn(EXAMPLE)


@pytest.mark.parametrize("name", ["", "missing"], ids=["empty", "missing"])
def test_a_folder_without_the_weights_is_named(tmp_path, name):
    with pytest.raises(FileError, match=f"{tmp_path.name}.*{OTHER_WAYS}"):
        vocus.learn(EXAMPLE, model=tmp_path / name)


def test_a_model_for_another_method_is_refused(tmp_path):
    with pytest.raises(vocus.VocusError, match="no pretrained network"):
        vocus.learn(EXAMPLE, method="appearance", model=tmp_path)


@pytest.mark.parametrize("told", ["1", "0"], ids=["told to stay offline", "a hub that refuses"])
def test_offline_the_error_comes_without_retries_and_names_the_other_ways(tmp_path, told):
    program = (
        "import numpy, vocus; vocus.learn(vocus.Example(numpy.eye(99, dtype='uint8'), [40, 40, 60, 60]))"
    )
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))  # and does not listen
        offline = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}
        offline |= {"HF_HUB_OFFLINE": told, "HF_HUB_CACHE": str(tmp_path)}
        ran = subprocess.run(
            [sys.executable, "-c", program], env=os.environ | offline, capture_output=True, text=True
        )
    error = ran.stderr.splitlines()[-1]
    assert all(
        part in error for part in ("FileError: cannot download", "model=FOLDER", 'method="appearance"')
    )
    assert "Retrying" not in ran.stderr
