import os
from pathlib import Path

import pytest
from hypothesis import settings

# Seeded, and without deadlines: a kernel's first call compiles it.
settings.register_profile("vocus", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("vocus")


@pytest.fixture(scope="session")
def data():
    """The folder of public test data."""
    if not os.environ.get("VOCUS_DATA"):
        pytest.skip("set VOCUS_DATA to the folder of public test data")
    return Path(os.environ["VOCUS_DATA"])
