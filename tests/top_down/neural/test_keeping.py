import numpy as np

import vocus
from vocus.demo.scenes import scenes
from vocus.top_down.neural.keeping import KeptMaps, kept


def test_maps_are_kept_while_each_block_asks_for_them():
    maps, computed = KeptMaps(1000), []

    def ask(*values):
        for value in values:
            batch = np.full(4, value)
            assert kept("net", batch, lambda batch=batch: computed.append(batch[0]) or -batch)[0] == -value

    for values in [(1, 2, 1), (2, 3), (1, 3)]:
        with maps.in_use():
            ask(*values)
    ask(3)
    assert computed == [1, 2, 3, 1, 3]


def test_kept_maps_teach_the_very_same_target(network):
    desks, maps = scenes(2, shape=(240, 320)), KeptMaps(1 << 28)
    with maps.in_use():
        vocus.learn(desks[:1])
    with maps.in_use():
        again = vocus.learn(desks)
    assert again.to_json() == vocus.learn(desks).to_json()
