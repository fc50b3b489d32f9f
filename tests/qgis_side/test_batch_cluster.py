"""`cln batch --scheduler`, on a cluster of two worker processes that listens on loopback only.

The workers do not have the package installed, so they load this checkout.
"""

import os
import signal
import socket
import sys

import dask
import numpy as np
import pytest
from archives import batch, chips, contents, statuses
from cln_superres import api
from cln_superres.benchmarks import made_products
from cln_superres.benchmarks.commands import descendants
from cln_superres.cln_plugin.core import about
from cln_superres.cln_plugin.jobs.batch import cluster as on_cluster
from cln_superres.cln_plugin.jobs.batch import cluster_side, mosaic, sharing
from distributed import Client, LocalCluster
from downloads import landsat_layers
from ground import ground
from osgeo import gdal
from processes import is_alive, wait_until
from rasters import read, tagged, write


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **settings
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


class Killer(api.Feedback):
    """Kills a worker that is at work or holds a result, once the batch is this far."""

    def __init__(self, client, fraction):
        self._client, self._fraction, self.killed = client, fraction, []
        client.wait_for_workers(2)
        self._pids = client.run(os.getpid)

    def progress(self, fraction):
        if fraction >= self._fraction and not self.killed:
            owing = [*self._client.processing().items(), *self._client.has_what().items()]
            busy = [self._pids[name] for name, keys in owing if keys]
            if busy:
                self.killed = [busy[0], *descendants(busy[0])]
                os.kill(busy[0], signal.SIGKILL)


def test_the_files_are_those_of_one_machine_though_a_worker_is_killed(tmp_path, client):
    source = chips(tmp_path / "in", *(f"{n % 2}/{n}.tif" for n in range(12)), side=120)
    made_products.packed(made_products.landsat(source, landsat_layers()))
    (source / "bad.tif").write_text("no raster")
    killer, address = Killer(client, 0.4), client.scheduler.address
    there = statuses(source, tmp_path / "there", killer, scheduler=address)
    assert killer.killed and there["bad.tif"] == "failed"
    assert there == statuses(source, tmp_path / "here")
    wait_until(lambda: not any(map(is_alive, killer.killed)))
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
    assert len(contents(tmp_path / "here")) == 14
    assert "made" not in statuses(source, tmp_path / "there").values()
    workers = client.run(os.getpid).values()
    wait_until(lambda: not any(is_alive(pid) for each in workers for pid in descendants(each)))


def test_a_mosaic_is_split_and_is_the_file_of_one_run(tmp_path, client, monkeypatch):
    values = np.tile(ground(150, 260).astype("float32"), (2, 4, 4))[:, :540]
    values[:, 500:530, 490:600] = np.nan  # across the corner of four chunks
    source = write(tmp_path / "mosaic.tif", values, edit=tagged("K", ("day", "night"), YEAR="2020"))
    monkeypatch.setattr(sharing, "MOST_SMALL_PIXELS", 10**6)
    sent, submit = [], on_cluster._Cluster.submit
    monkeypatch.setattr(
        on_cluster._Cluster, "submit", lambda self, each: sent.append(each) or submit(self, each)
    )
    killer, address = Killer(client, 0.15), client.scheduler.address
    outcomes = statuses(source, tmp_path / "there", killer, scheduler=address, loop_error=True)
    assert outcomes == {"mosaic.tif": "made"} and killer.killed
    assert sum(b"OneChunk" in request for request in sent) == 2 * 3 * 2
    paths = tmp_path / "here/mosaic.tif", tmp_path / "here/mosaic.loop_error.tif"
    api.superresolve(api.SuperResolveOptions(source, paths[0], loop_error=paths[1]))
    assert read(paths[0]).band.GetOverviewCount() > 0
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_a_mosaic_that_is_cut_short_fails_whole(tmp_path, client, monkeypatch):
    source = write(tmp_path / "mosaic.tif", np.tile(ground(100, 40), (60, 1)))
    virtual = tmp_path / "in" / "mosaic.vrt"
    virtual.parent.mkdir()
    gdal.Translate(str(virtual), str(source)).FlushCache()
    monkeypatch.setattr(sharing, "MOST_SMALL_PIXELS", 10**5)
    write_outputs = mosaic.write_outputs

    def after_damage(*arguments):
        os.truncate(source, source.stat().st_size // 8)
        write_outputs(*arguments)

    monkeypatch.setattr(mosaic, "write_outputs", after_damage)
    outcomes = batch(virtual, tmp_path / "out", scheduler=client.scheduler.address)
    assert "cut short" in outcomes["mosaic.vrt"].cause and not contents(tmp_path / "out")


def test_workers_of_another_version_are_refused(tmp_path, client, monkeypatch):
    monkeypatch.setattr(about, "version", lambda: "99")
    with pytest.raises(api.ClnError, match="this machine has 99"):
        batch(chips(tmp_path / "in", "a.tif"), tmp_path / "out", scheduler=client.scheduler.address)


def test_a_worker_that_does_not_see_the_results_says_so(tmp_path):
    reply = cluster_side.call("batch", about.version(), str(tmp_path / "unshared/journal"), b"")
    assert b"does not see" in reply


def test_a_worker_that_cannot_load_the_package_says_so(tmp_path, client, monkeypatch):
    client.run(lambda: [sys.modules.pop(n) for n in list(sys.modules) if "cln_superres" in n] and 0)
    carrier = on_cluster._carrier(str(tmp_path / "not shared" / "launch.py"))
    monkeypatch.setattr(on_cluster, "_carrier", lambda _: carrier)
    with pytest.raises(api.ClnError, match="cannot import cln_superres"):
        batch(chips(tmp_path / "in", "a.tif"), tmp_path / "out", scheduler=client.scheduler.address)


def test_a_scheduler_that_is_not_there(tmp_path):
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(api.ClnError, match="Cannot reach the scheduler"):
            batch(chips(tmp_path / "in", "a.tif"), tmp_path / "out", scheduler=address)


def test_without_dask_it_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, on_cluster.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(api.ClnError, match="pip install distributed"):
        batch(chips(tmp_path / "in", "a.tif"), tmp_path / "out", scheduler="never reached")
