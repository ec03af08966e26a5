import os
import re
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from vocus.core.progress import silent
from vocus.errors import FileError
from vocus.top_down.neural.pretrained import weights_file

UNREACHABLE = re.compile("cannot download the pretrained network|couldn't connect to")

# Seeded, and without deadlines: a kernel's first call compiles it.
# A shell's background job ignores Ctrl-C, and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("vocus", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("vocus")


@pytest.fixture(scope="session")
def data():
    """The folder of public test data."""
    if not os.environ.get("VOCUS_DATA"):
        pytest.skip("set VOCUS_DATA to the folder of public test data")
    return Path(os.environ["VOCUS_DATA"])


@pytest.fixture(scope="session")
def network():
    """The file of the pretrained network."""
    return weights_file(silent)


@pytest.fixture
def offline(monkeypatch):
    """The hub cannot be reached, and its cache is empty."""

    def download(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", download)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Offline, a test that needs a model which is not in the cache is skipped. In CI it fails."""
    try:
        return (yield)
    except FileError as error:
        if UNREACHABLE.search(str(error)) and not os.environ.get("CI"):
            pytest.skip("needs a pretrained network, which is not in the cache and cannot be downloaded")
        raise


pytest_runtest_setup = pytest_runtest_call
