"""Targets that several files share, since each takes about a second to learn."""

import pytest

import vocus
from vocus.demo.scenes import scenes


@pytest.fixture(scope="session")
def desks():
    return scenes(4, shape=(240, 320), size=(30, 44), clutter=15, lookalikes=2)


@pytest.fixture(scope="session")
def ball(network, desks):
    return vocus.learn(desks)
