"""Write a result beside its target and move it into place only when it is whole.

A whole result that cannot be moved is never deleted: the error says where it is.
"""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain, count
from pathlib import Path

from .errors import OutputError
from .held_files import check_free, host, is_held, is_hold, patiently
from .scratch import scratch_folder, spare

# Short, because Windows limits a path's length, and with an ending that no search takes for a result.
DRAFT = "new.partial"
# How long to wait for a file that is held. Before the work, the user is waiting for an answer.
BRIEF_SECONDS, PATIENT_SECONDS = 1.0, 10.0


def check_writable(target: Path, inputs: Iterable[Path] = (), sidecars: Sequence[str] = ()) -> None:
    """Refuse now an output that would fail, or destroy an input, after the long work.

    `sidecars` are the endings that, added to its name, give the files that go with it.
    """
    with explained(target):
        _check_folder(target.parent)
        try:
            target.stat()  # also refuses a name that the system does not allow
        except FileNotFoundError:
            return
        if target.is_dir():
            raise OutputError(f"{target} is a folder. Give the output a file name.")
        if any(os.path.exists(file) and target.samefile(file) for file in inputs):
            raise OutputError(f"{target.name} is one of the inputs. Give the output another name.")
        if sys.platform == "win32" and not os.access(target, os.W_OK):
            raise OutputError(f"{target} is read-only. Give the output another name.")
        _refuse_if_held(target, [target, *_beside(target, sidecars)])


def check_folder_writable(target: Path) -> None:
    with explained(target):
        _check_folder(target.parent)
        if target.is_dir():
            _refuse_if_held(target, [*target.iterdir(), target])


def write_whole(target: Path, content: bytes) -> None:
    with staged([target]) as (draft,), explained(target):
        draft.write_bytes(content)


def write_all(contents: Mapping[Path | None, bytes]) -> None:
    """One that fails does not stop the others. What has no path is not wanted."""
    _try_all(partial(write_whole, path, content) for path, content in contents.items() if path)


@contextmanager
def staged(targets: Sequence[Path], sidecars: Sequence[str] = ()) -> Iterator[list[Path]]:
    """Paths to write to. If the block succeeds they replace `targets`, whose old sidecars go.

    Files written next to such a path, such as a world file, move with it.
    """
    with ExitStack() as stack:
        drafts = [_scratch_for(target, stack) / DRAFT for target in targets]
        yield drafts
        for draft, target in zip(drafts, targets):
            with explained(target):
                _flush_to_disk(draft)
        _try_all(partial(_deliver, *pair, sidecars) for pair in zip(drafts, targets))


def set_aside(draft: Path) -> Path:
    """Make way for a second version of a draft. The first is removed with the scratch folder."""
    _rename(draft, draft.with_name("first"))
    return draft.with_name("first")


@contextmanager
def staged_folder(target: Path) -> Iterator[Path]:
    """An empty folder to fill. If the block succeeds it replaces `target`; if not, `target` stays."""
    with ExitStack() as stack:
        scratch = _scratch_for(target, stack)
        new, old = scratch / "new", scratch / "old"
        with explained(target):
            new.mkdir()
        yield new
        try:
            if target.exists():
                _rename(target, old)
            _rename(new, target)
        except (
            BaseException
        ) as error:  # Ctrl-C too: the old folder would go with the scratch folder
            if old.exists() and not target.exists():
                try:
                    _rename(old, target)
                except OSError:
                    spare(scratch)
                    raise OutputError(
                        f"Cannot replace {target}. The earlier folder is now {old}, and the "
                        f"finished one is {new}. Move the one that you want."
                    ) from error
            if isinstance(error, OSError):
                raise _keep(new, target, error) from error
            raise


@contextmanager
def explained(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write {target}: {_reason(error)}. Choose a folder that you can write to and "
            "that has room."
        ) from error


def _check_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder):
        pass


def _refuse_if_held(target: Path, files: Sequence[Path]) -> None:
    """Only once the host has let go of them is it known whether anything else holds them."""
    if not is_held(*files):
        return
    try:
        host.get().without([target], lambda: patiently(lambda: check_free(files), BRIEF_SECONDS))
    except OSError as error:
        raise OutputError(
            f"Cannot replace {error.filename}: it is open in a program, or you may not change it. "
            "Close it there, remove any layer that reads it, or give the output another name."
        ) from error


def _scratch_for(target: Path, stack: ExitStack) -> Path:
    with explained(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        return stack.enter_context(scratch_folder(target.parent))


def _try_all(steps: Iterable[Callable[[], None]]) -> None:
    failures = []
    for step in steps:
        try:
            step()
        except OutputError as failure:
            failures.append(failure)
    if failures:
        raise OutputError("\n".join(map(str, failures))) from failures[0]


def _flush_to_disk(draft: Path) -> None:
    """Without this, a power cut could keep the new name and lose both files' contents."""
    try:
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
    except OSError as error:
        # It is whole all the same if a virus scanner holds it, or if its share cannot flush.
        if not (is_hold(error) or error.errno in (errno.EINVAL, errno.ENOTSUP)):
            raise


def _deliver(draft: Path, target: Path, sidecars: Sequence[str]) -> None:
    replace = partial(_replace, draft, target, sidecars)
    if os.path.lexists(target):
        host.get().without([target], replace)
    else:
        replace()


def _replace(draft: Path, target: Path, sidecars: Sequence[str]) -> None:
    outdated = list(filter(os.path.lexists, _beside(target, sidecars)))
    try:
        # Old overviews that could not be deleted would be shown in place of the new pixels.
        patiently(partial(check_free, outdated), PATIENT_SECONDS)
        _rename(draft, target)
    except OSError as error:
        raise _keep(draft, target, error) from error
    try:
        for path in outdated:
            patiently(partial(path.unlink, missing_ok=True), PATIENT_SECONDS)
        _move_companions(draft, target)
    except OSError as error:
        if any(draft.parent.iterdir()):
            spare(draft.parent)
        raise OutputError(
            f"{target} was written, but the files beside it are still those of the earlier "
            f"output ({error}). Delete them. Any new ones are in {draft.parent}."
        ) from error


def _keep(draft: Path, target: Path, error: OSError) -> OutputError:
    """Put a finished result where no clean-up goes, and return the error that says where."""
    numbers = chain([""], count(2))
    names = (target.with_name(f"{target.stem}.new{number}{target.suffix}") for number in numbers)
    kept, free = draft, next(path for path in names if not os.path.lexists(path))
    try:
        _rename(draft, free)
        kept = free
        _move_companions(draft, kept)
    except OSError:
        with suppress(OSError):  # the whole disk may have gone
            spare(draft.parent)
    cure = "Close the file wherever it is open" if is_hold(error) else "Put that right"
    return OutputError(
        f"Cannot replace {target}: {_reason(error)}. The finished result is kept as {kept}. "
        f"{cure} and rename the result, or use it as it is."
    )


def _move_companions(draft: Path, target: Path) -> None:
    """Their endings follow the draft's whole name, as .aux.xml does, or its stem, as .tfw does."""
    for file in list(draft.parent.glob(f"{draft.stem}.*")):
        old, new = (draft.name, target.name) if DRAFT in file.name else (draft.stem, target.stem)
        _rename(file, target.with_name(file.name.replace(old, new, 1)))


def _rename(path: Path, to: Path) -> None:
    patiently(lambda: path.replace(to), PATIENT_SECONDS)


def _beside(target: Path, endings: Sequence[str]) -> list[Path]:
    return [target.with_name(target.name + ending) for ending in endings]


def _reason(error: OSError) -> str:
    """Windows ends its own with a full stop."""
    return str(error.strerror or error).rstrip(".")
