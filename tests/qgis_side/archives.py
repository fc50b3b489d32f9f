"""Folders of rasters for the tests of `cln batch`, and ways to look at what it did."""

from cln_superres import api
from cln_superres.benchmarks.commands import CLN
from cln_superres.cln_plugin.jobs.batch.journal import NAME
from ground import ground
from rasters import write

CLN_BATCH = [*CLN, "batch"]


def chips(folder, *names, side=24):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder / name, ground(side, seed=seed))
    return folder


def batch(source, results, log=None, **options):
    """Each outcome by its input's name."""
    outcomes = api.batch(api.BatchOptions(source, results, **options), log)
    return {outcome.input.name: outcome for outcome in outcomes}


def statuses(*arguments, **options):
    return {name: each.status for name, each in batch(*arguments, **options).items()}


def contents(folder):
    """Every file but the journal, hidden ones too."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != NAME)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
