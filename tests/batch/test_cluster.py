"""A real scheduler and worker processes, on loopback."""

import os
import socket

import pytest

import vocus
from vocus.batch.run import Batch

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    from vocus.batch.cluster import local_cluster

    with local_cluster(2) as started:
        yield started


def dying(marker, names, once):
    """A search that kills its process on the named files."""

    class Dying(vocus.Finder):
        def find_in(self, scene, name):
            if os.path.basename(name) in names and not (once and os.path.exists(marker)):
                open(marker, "w").close()
                os._exit(9)
            return super().find_in(scene, name)

    return Dying(foci=3)


def test_a_cluster_gives_the_local_results_and_pictures(cluster, photos, clip, ball, tmp_path, monkeypatch):
    monkeypatch.setattr("vocus.batch.parts._RANGE_FRAMES", (7, 7))
    from vocus.io.seeking import EntryPoint

    cuts = [
        EntryPoint(frame, 0, (None, 0, None), None, b"") for frame in range(7, 30, 7)
    ]  # reached by reading
    monkeypatch.setattr("vocus.batch.parts.entry_points", lambda source: cuts)
    (photos / "2.png").write_bytes(b"damaged")
    runs = []
    for address in (None, cluster.scheduler_address):
        errors, folder = [], tmp_path / f"drawn-{len(runs)}"
        results = list(vocus.search_all([photos, clip], ball, cluster=address, on_error=errors.append))
        list(vocus.search_all(photos / "[01].png", ball, cluster=address, draw=folder))
        runs.append(
            (results, list(map(str, errors)), {path.name: path.read_bytes() for path in folder.iterdir()})
        )
    assert runs[0] == runs[1]
    assert [len(part) for part in runs[0]] == [35, 1, 2]


def test_a_worker_killed_in_mid_run_loses_and_repeats_nothing(cluster, photos, tmp_path):
    batch = Batch(cluster=cluster.scheduler_address)
    results = list(batch.results(dying(str(tmp_path / "died"), {"3.png"}, once=True), batch.plan(photos)))
    assert (tmp_path / "died").exists()
    assert results == list(vocus.search_all(photos, foci=3))


def test_a_file_that_kills_every_worker_is_skipped(cluster, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    errors = []
    batch = Batch(cluster=cluster.scheduler_address, on_error=errors.append)
    results = list(batch.results(dying(str(tmp_path / "died"), {"3.png"}, once=False), batch.plan(photos)))
    assert results == [one for one in vocus.search_all(photos, foci=3) if not one.source.endswith("3.png")]
    assert ["3.png" in str(error) for error in errors] == [True]


def test_a_worker_that_loses_a_sequence_between_two_pages_loses_no_result(cluster, clip):
    def shorten_pages(length):
        from vocus.batch import spooling

        spooling._PAGE = length

    expected = list(vocus.track_all(clip, box=(40, 40, 70, 70)))
    with distributed.Client(cluster, set_as_default=False) as client:
        client.run(shorten_pages, 8)
        results = vocus.track_all(clip, box=(40, 40, 70, 70), cluster=client)
        first = [next(results) for _ in range(10)]
        client.restart_workers(list(client.nthreads()))
        client.run(shorten_pages, 8)
        assert [*first, *results] == expected


def test_the_model_is_sent_once(cluster, photos, monkeypatch):
    sent = []
    monkeypatch.setattr(
        vocus.Finder, "__getstate__", lambda self: sent.append(self) or vars(self), raising=False
    )
    assert len(list(vocus.search_all(photos, cluster=cluster.scheduler_address))) == 6
    assert len(sent) == 1


def test_an_address_without_a_scheduler_is_named(photos, monkeypatch):
    monkeypatch.setattr("vocus.batch.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(vocus.VocusError, match=f"cannot reach a Dask scheduler at {address}"):
            list(vocus.search_all(photos, cluster=address))
