"""Runs inside a test, with no worker."""

from judging import runs, working


def finish(run):
    """Work on the run in this thread until it is over or paused."""
    working.finish_here(run)
    return run


def judged(dataset, version, **options):
    return finish(runs.start(None, dataset, version, **options))
