"""Whatever goes wrong, at whichever stage of whichever job, earlier work stays whole."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cln_superres import api
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.core.errors import Cancelled, ChildError
from cln_superres.cln_plugin.runtime import child, pool
from ground import Log, ground
from osgeo import gdal
from processes import children_of, is_alive, wait_until
from rasters import read, run, write

CLN = [sys.executable, str(ROOT / "launch.py"), "cln_plugin.cli.main"]
OUTPUTS = {"superresolve": "out.tif", "train": "out.onnx", "evaluate": "out.html"}
STAGES = [
    ("superresolve", lambda log: True),
    ("superresolve", lambda log: "Output:" in log.text),
    ("superresolve", lambda log: log.fractions),
    ("train", lambda log: "Data:" in log.text),
    ("train", lambda log: "Reading the rasters" in log.text),
    ("train", lambda log: "Sensor:" in log.text),
    ("train", lambda log: log.fractions),
    ("evaluate", lambda log: True),
    ("evaluate", lambda log: log.fractions),
]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return write(tmp_path_factory.mktemp("large") / "in.tif", np.tile(ground(512), (4, 4)))


def start(job, source, output, log=None):
    if job == "superresolve":
        api.superresolve(api.SuperResolveOptions(source, output), log)
    elif job == "evaluate":
        api.evaluate(api.EvaluateOptions(source, output), log)
    else:
        api.train(
            api.TrainOptions(
                api.DataOptions([source]),
                output,
                settings=api.TrainingSettings(steps=2000, start_from="scratch"),
            ),
            log,
        )


def earlier(folder, job):
    (folder / OUTPUTS[job]).write_text("earlier")
    return folder / OUTPUTS[job]


@pytest.fixture(autouse=True)
def no_warm_children():
    pool.close_idle()


def check_untouched(output):
    assert output.read_text() == "earlier"
    # A killed trainer may leave its checkpoint, and the hidden folder that it was writing one in.
    left = {
        path.name
        for path in output.parent.iterdir()
        if output.suffix != ".onnx" or path.name[0] != "."
    }
    assert left <= {output.name, "out.checkpoint"}
    assert not children_of(os.getpid())


@pytest.mark.parametrize(("job", "stage"), STAGES)
def test_cancel(tmp_path, large, job, stage):
    output = earlier(tmp_path, job)
    with pytest.raises(Cancelled):
        start(job, large, output, Log(stage))
    check_untouched(output)


def signalling(number, stage):
    def hook(log):
        for pid in children_of(os.getpid()) if stage(log) else ():
            os.kill(pid, number)

    return Log(hook)


@pytest.mark.parametrize(("job", "stage"), STAGES)
def test_a_killed_child(tmp_path, large, job, stage):
    output = earlier(tmp_path, job)
    with pytest.raises(ChildError, match="stopped unexpectedly"):
        start(job, large, output, signalling(signal.SIGKILL, stage))
    check_untouched(output)


@pytest.mark.parametrize("job", OUTPUTS)
def test_a_hung_child_is_noticed(tmp_path, large, job, monkeypatch):
    monkeypatch.setattr(child, "HUNG_SECONDS", 3)
    output, log = earlier(tmp_path, job), signalling(signal.SIGSTOP, lambda log: log.fractions)
    with pytest.raises(ChildError, match="done nothing"):
        start(job, large, output, log)
    assert log.fractions
    check_untouched(output)


def test_cancel_while_making_it_cloud_optimized(tmp_path, scene):
    (tmp_path / "results").mkdir()
    output = earlier(tmp_path / "results", "superresolve")
    with pytest.raises(Cancelled):
        api.superresolve(
            api.SuperResolveOptions(scene, output, layout="cog"),
            Log(lambda log: "cloud" in log.text),
        )
    check_untouched(output)


@pytest.mark.parametrize("job", OUTPUTS)
def test_killing_qgis_ends_the_child_and_the_next_run_tidies_up(tmp_path, large, qgis_process, job):
    results, scratch = tmp_path / "results", tmp_path / "scratch"
    for folder in (results, scratch):
        folder.mkdir()
    output, variables = earlier(results, job), {**qgis_process.environment, "TMPDIR": str(scratch)}
    names = {
        "superresolve": ("INPUT", "OUTPUT"),
        "train": ("LOW_RES", "OUTPUT"),
        "evaluate": ("INPUT", "REPORT"),
    }[job]
    command = qgis_process.command(f"cln:{job}", **dict(zip(names, (large, output))))
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as qgis:
        (worker,) = wait_until(lambda: children_of(qgis.pid))
        wait_until(lambda: job == "evaluate" or [*tmp_path.glob("*/.cln-partial-*/**/files/*")])
        qgis.kill()
    wait_until(lambda: not is_alive(worker), 10)
    assert output.read_text() == "earlier" and list(results.rglob(f"*{output.suffix}")) == [output]

    small = write(tmp_path / "small.tif", ground(200))
    again = qgis_process.command(
        f"cln:{job}",
        **dict(zip(names, (small, output))),
        **({"STEPS": 2} if job == "train" else {}),
    )
    assert qgis_process.call(again, TMPDIR=str(scratch)).returncode == 0
    assert output.stat().st_size > 1000 and not [*tmp_path.glob("*/.cln-partial-*")]


@pytest.mark.parametrize(
    ("job", "arguments"),
    [
        ("superresolve", "{input} {output}"),
        ("train", "{output} --low-res {input} --steps 2"),
        ("evaluate", "{input} --report {output}"),
    ],
)
def test_a_full_disk(tmp_path, large, job, arguments):
    output = earlier(tmp_path, job)
    done = subprocess.run(
        [*CLN, job, *arguments.format(input=large, output=output).split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "room" in done.stderr and "Traceback" not in done.stderr
    check_untouched(output)


def test_two_runs_at_once_in_one_folder(tmp_path):
    sources = [write(tmp_path / f"in{seed}.tif", ground(600, seed=seed)) for seed in range(2)]
    with ThreadPoolExecutor() as threads:
        together = list(threads.map(run, sources))
    for source, result in zip(sources, together):
        np.testing.assert_array_equal(result.values, run(source).values)


def test_replacing_an_output_drops_its_overviews_and_statistics(tmp_path, scene):
    output = write(tmp_path / "out.tif", np.ones((64, 64), "uint8"))
    old = gdal.Open(str(output))
    old.BuildOverviews("NEAREST", [2])
    old.GetRasterBand(1).ComputeStatistics(False)
    del old
    assert len(list(tmp_path.glob("out.tif.*"))) == 2
    result = read(api.superresolve(api.SuperResolveOptions(scene, output)))
    assert (
        result.band.GetOverviewCount() == 0
        and result.band.GetMetadataItem("STATISTICS_MEAN") is None
    )


def test_the_largest_raster_starts_within_a_memory_cap(tmp_path):
    gdal.GetDriverByName("VRT").Create(
        str(tmp_path / "huge.vrt"), 105_000, 105_000, 1, gdal.GDT_UInt16
    ).FlushCache()
    with subprocess.Popen(
        [*CLN, "superresolve", tmp_path / "huge.vrt", tmp_path / "out.tif", "-q"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    ) as process:
        wait_until(
            lambda: (
                process.poll() is not None
                or any(f.stat().st_size > 22e6 for f in tmp_path.glob(".*/*/files/*"))
            )
        )
        process.terminate()
    assert process.returncode == 130 and os.listdir(tmp_path) == ["huge.vrt"]


@pytest.mark.parametrize(
    "arguments",
    [
        "superresolve {0} {1}/out.tif",
        "evaluate {0} --reference {2} --report {1}/out.html",
        "train {1}/out.onnx --low-res {0} --high-res {2} --steps 2",
    ],
)
def test_no_job_opens_a_network_connection(tmp_path, pair, arguments):
    trace = tmp_path / "trace"
    command = [
        shutil.which("strace"),
        "-f",
        "-o",
        trace,
        "-e",
        "trace=socket,execve",
        "--seccomp-bpf",
        *CLN,
    ]
    subprocess.run([*command, *arguments.format(pair[0], tmp_path, pair[1]).split()], check=True)
    assert "worker" in trace.read_text() and "AF_INET" not in trace.read_text()
