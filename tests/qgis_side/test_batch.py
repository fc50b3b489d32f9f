"""`cln batch` on one machine."""

import csv
import os
import pickle
import shutil
import signal
import subprocess
import sys
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pytest
from archives import CLN_BATCH, batch, chips, contents, statuses
from cln_superres import api
from cln_superres.benchmarks import made_products
from cln_superres.benchmarks.commands import descendants
from cln_superres.cln_plugin.core import about
from cln_superres.cln_plugin.jobs.batch import lane_process, lanes, local, sharing, work
from cln_superres.cln_plugin.jobs.batch.ledger import Ledger
from cln_superres.cln_plugin.jobs.batch.replies import Done
from downloads import landsat_layers
from ground import ground
from osgeo import gdal
from processes import is_alive, wait_until
from rasters import UTM, read, write

# Stands in for a driver that brings its process down.
CRASHING_GDAL = """
import os, signal, sys

def crash(event, arguments):
    if event == "import" and arguments[0].endswith("batch.work"):
        from osgeo import gdal
        real = gdal.OpenEx
        def opening(name, *more, **named):
            if "crash" in os.path.basename(name):
                os.kill(os.getpid(), signal.SIGKILL)
            return real(name, *more, **named)
        gdal.OpenEx = opening
    if event == "socket.bind" or event == "import" and arguments[0] in ("dask", "distributed"):
        os._exit(77)

sys.addaudithook(crash)
print("A library that talks", flush=True)
"""


@pytest.fixture
def in_this_process(monkeypatch):
    """For tests of what a run decides, which would spend their time starting lanes."""
    monkeypatch.setattr(
        lanes.Lanes,
        "call",
        lambda _, request, __: pickle.dumps(lane_process.reply_to(request, api.Feedback())),
    )


def test_rasters_and_products_give_the_files_of_the_single_commands(tmp_path):
    source, results = chips(tmp_path / "in", "a.tif", "2020/b.tif"), tmp_path / "in" / "finer"
    clouds = np.zeros((24, 24), "uint8")
    clouds[5:12, 3:9] = 1
    for name in ("a_cloud.tif", "2020/b_cloud.tif"):
        write(source / name, clouds.T if "b" in name else clouds)
    folder = made_products.landsat(source / "landsat", landsat_layers())
    archive = shutil.move(made_products.packed(folder, "gztar"), source / "packed.tar.gz")
    before = contents(source)
    options = {"scale": 2, "uncertainty": True, "loop_error": True, "temperature_unit": "kelvin"}
    options["mask"] = source / "**/*_cloud.tif"
    outcomes = batch(source, results, **options)

    expected = tmp_path / "expected"
    for name in ("a", "2020/b"):
        further = {each: expected / f"{name}.{each}.tif" for each in ("uncertainty", "loop_error")}
        paths = source / f"{name}.tif", expected / f"{name}.tif"
        mask = source / f"{name}_cloud.tif"
        api.superresolve(api.SuperResolveOptions(*paths, 2, mask=mask, **further))
    for given, name in ((folder, f"landsat/{folder.name}.tif"), (archive, "packed.tif")):
        api.product(api.ProductOptions(given, expected / name, temperature_unit="kelvin"))
    assert contents(results) == contents(expected)
    assert before.items() <= contents(source).items()
    assert "made without MASK, SCALE" in outcomes["packed.tar.gz"].warnings[-1]
    assert set(statuses(source, results, **options).values()) == {"up to date"}


def test_bad_files_do_not_stop_the_rest_and_no_port_is_opened(tmp_path):
    source = chips(tmp_path / "in", "a.tif", "crash.tif", "cut.tif", "=z\x1b.tif")
    os.truncate(source / "cut.tif", 900)
    write(source / "empty.tif", np.zeros((9, 9), "int16"), nodata=0)
    write(source / "water_mask.tif", (ground(24) > ground(24).mean()).astype("uint8"))
    (source / "download.zip").write_text("Not found")
    os.mkfifo(source / "pipe.tif")
    (tmp_path / "sitecustomize.py").write_text(CRASHING_GDAL)
    done = subprocess.run(
        [*CLN_BATCH, "in", "out", "--table", "outcomes.csv"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "3 of 8 inputs failed" in done.stderr, done.stderr
    assert "Traceback" not in done.stderr and "\x1b" not in done.stdout + done.stderr
    assert set(contents(tmp_path / "out")) == {"a.tif", "empty.tif", "=z\x1b.tif"}
    with (tmp_path / "outcomes.csv").open(encoding="utf-8-sig") as file:
        rows = {Path(row["input"]).name: row for row in csv.DictReader(file)}
    for name, status, words in [
        ("crash.tif", "failed", "stopped unexpectedly"),
        ("cut.tif", "failed", "Cannot "),
        ("download.zip", "failed", "Download it again"),
        ("water_mask.tif", "skipped", "flags or classes"),
        ("empty.tif", "made", "Every pixel is missing"),
    ]:
        assert rows[name]["status"] == status
        assert words in rows[name]["cause"] + rows[name]["warnings"]
        (line,) = (line for line in done.stdout.splitlines() if f"  {name} " in line)
        assert line.startswith(status) and words in line


def test_a_second_run_does_only_what_has_changed(tmp_path, monkeypatch, in_this_process):
    source, results = chips(tmp_path / "in", "a.tif", "b.tif"), tmp_path / "out"
    tile = chips(tmp_path / "tiles", "tile.tif") / "tile.tif"
    gdal.Translate(str(source / "c.vrt"), str(tile)).FlushCache()
    model = shutil.copy(about.ROOT / "models" / "general_x2.onnx", tmp_path / "mine.onnx")
    options = {"model_file": model, "scale": 2}

    def made(**more):
        outcomes = statuses(source, results, **{**options, **more})
        assert set(outcomes.values()) <= {"made", "up to date"}
        return "".join(name[0] for name, status in outcomes.items() if status == "made")

    assert made() == "abc"
    with monkeypatch.context() as patch:
        patch.delattr(gdal, "OpenEx")
        assert made(device="cpu", tile_size=64) == ""
    (results / "a.tif").unlink()
    assert made() == "a"
    write(source / "b.tif", ground(24, seed=7))
    assert made() == "b"
    write(tile, ground(24, seed=8))
    assert made() == "c"
    (source / "a.tfw").write_text("30\n0\n0\n-30\n15\n15\n")
    assert made() == "a"
    shutil.copy(about.ROOT / "models" / "thermal_x2.onnx", model)
    assert made() == "abc"
    monkeypatch.setattr(about, "version", lambda: "99")
    assert made() == "abc"
    with (results / ".cln-batch.jsonl").open("a") as journal:
        journal.write('\n{"output": "a.ti')
    assert (made(keep_means=True), made(keep_means=True)) == ("abc", "")
    assert made(keep_means=True, loop_error=True) == "abc"
    source, results = source.rename(tmp_path / "moved"), results.rename(tmp_path / "too")
    assert made(keep_means=True, loop_error=True) == ""


def test_a_run_that_fails_or_is_stopped_outdates_only_what_it_replaced(
    tmp_path, monkeypatch, in_this_process
):
    source, results = chips(tmp_path / "in", "a.tif"), tmp_path / "out"
    options = {"creation_options": "COMPRESS=NONE"}  # so that its size says nothing
    mistyped = {"mask": tmp_path / "*_clod.tif"}

    def status(**more):
        return statuses(source, results, **options, **more)["a.tif"]

    def stopped_at(owner, name):
        def interrupt(*_):
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(owner, name, interrupt)
            status(model="thermal")

    assert [status(), status(**mistyped), status()] == ["made", "failed", "up to date"]
    stopped_at(work, "write_outputs")
    assert status() == "up to date"
    stopped_at(Ledger, "finish")
    assert [status(), status(**mistyped)] == ["made", "failed"]
    gdal.Open(str(results / "a.tif"), gdal.GA_Update).BuildOverviews("AVERAGE", [2])
    assert "was changed" in batch(source, results, scale=2)["a.tif"].cause


def test_only_its_own_unchanged_results_are_replaced(tmp_path, in_this_process):
    source, results = chips(tmp_path / "in", "a.tif", "b.tif", "c.tif", "d.tif"), tmp_path / "out"
    chips(results, "a.tif")
    api.superresolve(api.SuperResolveOptions(source / "d.tif", results / "d.tif", 2))
    api.superresolve(api.SuperResolveOptions(source / "d.tif", source / "earlier.tif"))
    outcomes = batch(source, results)
    assert "not made by this plugin" in outcomes["a.tif"].cause
    assert "result of this plugin" in outcomes["earlier.tif"].cause
    assert read(results / "d.tif").values.shape == (72, 72)

    gdal.Open(str(results / "b.tif"), gdal.GA_Update).BuildOverviews("AVERAGE", [2])
    kept = contents(results)
    assert statuses(source, results)["b.tif"] == "skipped"
    assert "was changed" in batch(source / "b.tif", results, scale=2)["b.tif"].cause
    other_year = chips(tmp_path / "other", "c.tif")
    assert f"the result of {source / 'c.tif'}" in batch(other_year, results)["c.tif"].cause
    shutil.rmtree(source)
    assert "the result of" in batch(other_year, results)["c.tif"].cause
    as_guide = batch(chips(tmp_path / "in", "d.tif"), results, guide=[results / "d.tif"])
    assert "one of the inputs" in as_guide["d.tif"].cause
    assert contents(results) == kept


def test_an_extent_in_one_crs_cuts_rasters_in_any(tmp_path, in_this_process):
    source = chips(tmp_path / "in", "a.tif")
    batch(source, tmp_path / "out", extent=(14, 35, 15.003, 37), extent_crs="EPSG:4326")
    result = read(tmp_path / "out" / "a.tif")
    assert result.dataset.GetGeoTransform()[0] == UTM[0] and 24 < result.values.shape[1] < 72


def test_a_layer_of_each_container_with_another_as_its_mask(tmp_path, in_this_process):
    clouds = np.zeros((24, 24))
    clouds[:6] = 1
    stack = write(tmp_path / "stack.tif", np.float32([ground(24), clouds]))
    source, results = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    gdal.Translate(str(source / "a.nc"), str(stack), format="netCDF").FlushCache()
    assert "(Band1, Band2). Name one of them as LAYER" in batch(source, results)["a.nc"].cause
    mask = f'NETCDF:"{source}/**/*.nc":Band2'
    batch(source, results, layer="band1", mask=mask, mask_type="nonzero")
    result = read(results / "a.tif")
    assert result.valid[18:].all() and not result.valid[:18].any()
    assert abs(result.values[18:].mean() - ground(24)[6:].mean()) < 0.1


def test_small_files_go_side_by_side_and_a_large_one_gets_all_the_cores(
    tmp_path, monkeypatch, in_this_process
):
    source = chips(chips(tmp_path / "in", *(f"{n}.tif" for n in range(9))), "large.tif", side=60)
    shares, start = [], local._ThisMachine.__init__
    monkeypatch.setattr(local, "cpu_cores", lambda: 8)
    monkeypatch.setattr(sharing, "MOST_SMALL_PIXELS", 100**2)
    monkeypatch.setattr(local, "ThreadPoolExecutor", lambda _: _AtOnce())

    def recording(machine, run, at_once, cores_each):
        shares.append((at_once, cores_each, len(run.outcomes)))
        start(machine, run, at_once, cores_each)

    monkeypatch.setattr(local._ThisMachine, "__init__", recording)
    assert set(statuses(source, tmp_path / "out").values()) == {"made"}
    assert shares == [(8, 1, 0), (1, 8, 9)]


class _AtOnce:
    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future

    def shutdown(self):
        pass


def test_many_files_cost_no_more_each_than_few(tmp_path, monkeypatch, in_this_process):
    """In Python calls. The work on one file's pixels is left out."""

    def copying(request, *_):
        request.options.output.write_text("result")
        return Done({}, {request.options.output.name: work.stamp_of(request.options.output)})

    monkeypatch.setattr(lane_process, "answer", copying)
    monkeypatch.setattr(local, "ThreadPoolExecutor", lambda _: _AtOnce())
    unanswered, most_unanswered, calls = set(), [0], [0]
    submit, reply_to = local._ThisMachine.submit, local._ThisMachine.reply_to

    def submitting(machine, request):
        unanswered.add(future := submit(machine, request))
        most_unanswered[0] = max(most_unanswered[0], len(unanswered))
        return future

    def replying(machine, future):
        unanswered.remove(future)
        return reply_to(machine, future)

    def counting(*_):
        calls[0] += 1

    def calls_for_each(count, status):
        calls[0] = 0
        sys.setprofile(counting)
        try:
            outcomes = statuses(tmp_path / f"in{count}", tmp_path / f"to{count}")
        finally:
            sys.setprofile(None)
        assert list(outcomes.values()) == [status] * count
        return calls[0] / count

    monkeypatch.setattr(local._ThisMachine, "submit", submitting)
    monkeypatch.setattr(local._ThisMachine, "reply_to", replying)
    monkeypatch.setattr(local, "cpu_cores", lambda: 2)
    for count in (100, 1000):
        (tmp_path / f"in{count}").mkdir()
        for number in range(count):
            (tmp_path / f"in{count}" / f"{number:04}.tif").touch()
    for status in ("made", "up to date"):
        assert calls_for_each(1000, status) <= calls_for_each(100, status)
    assert most_unanswered == [3]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stop_leaves_whole_files_and_no_process(tmp_path, monkeypatch, number):
    monkeypatch.setenv("CLN_THREADS", "2")
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    source, results = chips(tmp_path / "in", "00.tif", side=200), tmp_path / "out"
    for index in range(1, 60):
        os.link(source / "00.tif", source / f"{index:02}.tif")
    command = subprocess.Popen(
        [*CLN_BATCH, source, results], stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    wait_until(lambda: (results / "02.tif").exists())
    others = descendants(command.pid)
    threads = {
        item
        for pid in others
        for item in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        if item.startswith((b"CLN_THREADS", b"OMP_NUM_THREADS", b"GDAL_NUM_THREADS"))
    }
    # A terminal sends Ctrl+C to the whole group.
    (os.killpg if number == signal.SIGINT else os.kill)(command.pid, number)
    assert "Traceback" not in command.communicate()[1]
    assert command.returncode == (130 if number == signal.SIGINT else -number)
    wait_until(lambda: not any(map(is_alive, others)))
    files = contents(results)
    assert 0 < len(files) < 60 and len(set(files.values())) == 1
    assert read(results / "02.tif").values.shape == (600, 600)
    assert threads == {b"CLN_THREADS=1", b"OMP_NUM_THREADS=1", b"GDAL_NUM_THREADS=1"}


def test_without_a_runtime_it_stops_at_the_first_file(tmp_path, monkeypatch):
    monkeypatch.setenv("CLN_HOME", str(tmp_path / "empty"))
    monkeypatch.delenv("CLN_PYTHON", raising=False)
    with pytest.raises(api.ClnError, match="runtime is not installed"):
        batch(chips(tmp_path / "in", "a.tif"), tmp_path / "out")
