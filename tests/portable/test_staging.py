"""Outputs appear whole or not at all, and a finished one is never lost."""

import errno
import os
import re
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from cln_superres.cln_plugin.core import scratch, staging
from cln_superres.cln_plugin.core.about import ROOT
from cln_superres.cln_plugin.core.errors import OutputError
from cln_superres.cln_plugin.core.held_files import Host, hosted_by
from cln_superres.cln_plugin.core.scratch import private_folder, scratch_folder
from cln_superres.cln_plugin.core.staging import (
    check_folder_writable,
    check_writable,
    staged,
    staged_folder,
    write_whole,
)
from cln_superres.cln_plugin.formats.trained import Trained

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has access lists instead")
windows_only = pytest.mark.skipif(sys.platform != "win32", reason="a rule of Windows")
WRITER = """
import pathlib, runpy, sys
runpy.run_path(sys.argv[1])["load_package"]()
from cln_superres.cln_plugin.core.staging import staged
with staged([pathlib.Path(sys.argv[2])]) as (draft,):
    draft.write_text("theirs")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(staging, "BRIEF_SECONDS", 0.15)
    monkeypatch.setattr(staging, "PATIENT_SECONDS", 0.15)


@pytest.fixture
def target(tmp_path):
    (tmp_path / "out.tif").write_text("old")
    return tmp_path / "out.tif"


def contents(folder):
    """Each file's text, and None for an empty folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_text() if path.is_file() else None
        for path in folder.rglob("*")
        if path.is_file() or not any(path.iterdir())
    }


def kept_as(refusal):
    return Path(re.search(r"is kept as (.+?)\. ", str(refusal.value))[1])


def replace_folder(target, name):
    with staged_folder(target) as draft:
        (draft / name).touch()


def half_way_through(target):
    command = [sys.executable, "-c", WRITER, str(ROOT / "launch.py"), str(target)]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert writer.stdout.readline()
    return writer


def test_a_result_brings_its_companions_and_drops_the_old_sidecars(tmp_path, target):
    (tmp_path / "out.tif.ovr").touch()
    with staged([target], [".ovr"]) as (draft,):
        draft.write_text("new")
        draft.with_suffix(".tfw").write_text("world")
        Path(f"{draft}.aux.xml").write_text("items")
        assert target.read_text() == "old"
    assert contents(tmp_path) == {"out.tif": "new", "out.tfw": "world", "out.tif.aux.xml": "items"}


def test_a_failure_leaves_all_as_it_was(tmp_path, target):
    with pytest.raises(KeyboardInterrupt), staged([target, tmp_path / "b.tif"]) as drafts:
        for draft in drafts:
            draft.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"out.tif": "old"}


@pytest.mark.parametrize("name", ["out.tif", "out.tif.ovr"])
def test_a_held_file_is_refused_before_the_work(tmp_path, target, hold, name):
    (tmp_path / "out.tif.ovr").write_text("overviews")
    with hold(tmp_path / name), pytest.raises(OutputError, match=f"{name}: it is open in a"):
        check_writable(target, sidecars=[".ovr"])
    check_writable(target, sidecars=[".ovr"])
    assert contents(tmp_path) == {"out.tif": "old", "out.tif.ovr": "overviews"}


def test_a_brief_hold_is_waited_out(tmp_path, target, hold):
    class Scanner(Host, ExitStack):
        def pause(self, seconds):
            self.close()

    with Scanner() as scanner, hosted_by(scanner):
        scanner.enter_context(hold(target))
        check_writable(target)
        with staged([target]) as (draft,):
            draft.write_text("new")
            scanner.enter_context(hold(draft))
    assert contents(tmp_path) == {"out.tif": "new"}


@pytest.mark.parametrize("name", ["out.tif", "out.tif.ovr"])
def test_no_output_is_lost_when_one_cannot_be_moved(tmp_path, target, hold, name):
    before = {"out.tif": "old", "out.tif.ovr": "overviews", "out.new.tif": "kept earlier"}
    for file, text in before.items():
        (tmp_path / file).write_text(text)
    targets = [tmp_path / "a.tif", target, tmp_path / "z.tif"]
    with hold(tmp_path / name), pytest.raises(OutputError) as refusal:  # noqa: SIM117
        with staged(targets, [".ovr"]) as drafts:
            for draft, text in zip(drafts, "abc"):
                draft.write_text(text)
            drafts[1].with_suffix(".tfw").write_text("world")
    assert kept_as(refusal) == tmp_path / "out.new2.tif"
    new = {"a.tif": "a", "out.new2.tif": "b", "out.new2.tfw": "world", "z.tif": "c"}
    assert contents(tmp_path) == before | new


def test_a_result_that_cannot_be_moved_at_all_outlives_later_runs(target, hold):
    with ExitStack() as holds, pytest.raises(OutputError) as refusal, staged([target]) as (draft,):
        draft.write_text("finished")
        holds.enter_context(hold(draft))
    write_whole(target, b"later")
    assert kept_as(refusal).read_text() == "finished"


def test_a_live_processs_draft_stays_and_a_killed_ones_goes(tmp_path, target):
    with half_way_through(tmp_path / "live") as live, half_way_through(target) as doomed:
        doomed.kill()
        doomed.wait()
        write_whole(tmp_path / "ours", b"ours")
    assert live.returncode == 0
    assert contents(tmp_path) == {"out.tif": "old", "live": "theirs", "ours": "ours"}


def test_another_machines_draft_stays_though_its_lock_does_not_show(tmp_path, target, monkeypatch):
    monkeypatch.setattr(scratch, "_take", lambda lock: None)
    with staged([target]) as (draft,):
        draft.write_text("theirs")
        monkeypatch.setattr(scratch.socket, "gethostname", lambda: "another")
        write_whole(tmp_path / "ours", b"ours")
    assert contents(tmp_path) == {"out.tif": "theirs", "ours": "ours"}


def test_scratch_that_is_still_open_goes_with_the_next_run(tmp_path, hold):
    with ExitStack() as holds, scratch_folder(tmp_path) as folder:
        (folder / "product.tar").touch()
        holds.enter_context(hold(folder / "product.tar"))
    assert folder.exists()
    write_whole(tmp_path / "next", b"")
    assert contents(tmp_path) == {"next": ""}


def test_many_writers_share_a_folder_and_never_list_it(tmp_path, monkeypatch):
    listed, names = [], [f"{number}.tif" for number in range(200)]
    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as threads:
        for name in ("listdir", "scandir"):
            real = getattr(os, name)
            patch.setattr(os, name, lambda path, real=real: listed.append(str(path)) or real(path))
        list(threads.map(lambda name: write_whole(tmp_path / name, name.encode()), names))
    assert listed and str(tmp_path) not in listed
    write_whole(tmp_path / names[0], names[0].encode())
    assert contents(tmp_path) == dict(zip(names, names))


def test_a_folder_that_cannot_be_written_is_refused(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "mkdir", refuse)  # tests may run as root, whom nothing is refused
    for check in (check_writable, check_folder_writable):
        with pytest.raises(OutputError, match="Choose a folder"):
            check(tmp_path / "out")


@windows_only
def test_a_forbidden_name_and_a_read_only_file_are_refused(tmp_path, target):
    with pytest.raises(OutputError, match="Cannot write"):
        check_writable(tmp_path / "what?.tif")
    target.chmod(stat.S_IREAD)
    with pytest.raises(OutputError, match="read-only"):
        check_writable(target)


@posix_only
def test_outputs_get_ordinary_permissions_and_temporary_data_is_private(tmp_path):
    tmp_path.chmod(0o2775)
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain" / "file").touch()
    replace_folder(tmp_path / "staged", "other")
    with staged([tmp_path / "staged" / "file"]) as (draft,):
        draft.touch()
        # On Windows a file keeps the permissions of the folders that it was made in.
        modes = {folder.stat().st_mode for folder in draft.parents if tmp_path in folder.parents}
    assert modes == {(tmp_path / "plain").stat().st_mode}
    assert (tmp_path / "staged/file").stat().st_mode == (tmp_path / "plain/file").stat().st_mode
    with private_folder() as folder:
        assert stat.S_IMODE(folder.parent.stat().st_mode) == 0o700


def test_a_folder_is_replaced_whole_unless_a_file_of_it_is_held(tmp_path, hold):
    for name in ("first", "second"):
        replace_folder(tmp_path / "target", name)
        assert contents(tmp_path) == {f"target/{name}": ""}
    with hold(tmp_path / "target" / "second"), pytest.raises(OutputError, match="is open"):
        check_folder_writable(tmp_path / "target")


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("failing_renames", [[1], [2], [2, 3]])
def test_neither_folder_is_lost_if_a_rename_fails(tmp_path, monkeypatch, failure, failing_renames):
    replace_folder(tmp_path / "target", "first")
    rename, calls = Path.replace, []

    def unreliable(path, to):
        calls.append(path)
        if len(calls) in failing_renames:
            raise failure if len(calls) == failing_renames[0] else OSError
        return rename(path, to)

    monkeypatch.setattr(Path, "replace", unreliable)
    with pytest.raises((OutputError, KeyboardInterrupt)) as stop:
        replace_folder(tmp_path / "target", "second")
    if len(failing_renames) > 1:
        check_folder_writable(tmp_path / "target")  # which tidies up
        for name in ("first", "second"):
            assert str(next(tmp_path.rglob(name)).parent) in str(stop.value)
    elif failure is OSError:
        assert kept_as(stop) == tmp_path / "target.new"
        assert contents(tmp_path) == {"target/first": "", "target.new/second": ""}
    else:
        assert contents(tmp_path) == {"target/first": ""}


def test_the_checkpoint_stays_until_the_model_and_its_report_are_saved(tmp_path, hold):
    model, report, checkpoint = (tmp_path / f"a.{end}" for end in ("onnx", "html", "checkpoint"))
    trained = Trained(b"model", b"report", 1.0, True, checkpoint)
    model.touch()
    checkpoint.touch()
    with hold(model), pytest.raises(OutputError):
        trained.save(model, report)
    saved = {"a.html": "report", "a.new.onnx": "model"}
    assert contents(tmp_path) == {**saved, "a.onnx": "", "a.checkpoint": ""}
    trained.save(model, report)
    assert contents(tmp_path) == {**saved, "a.onnx": "model"}


def test_a_share_that_cannot_flush_gets_the_result_and_a_failing_disk_does_not(
    tmp_path, monkeypatch
):
    def flush(descriptor):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", flush)
    target, number = tmp_path / "out.tif", errno.EINVAL
    write_whole(target, b"whole")
    number = errno.EIO
    with pytest.raises(OutputError):
        write_whole(target, b"doubtful")
    assert target.read_bytes() == b"whole"
