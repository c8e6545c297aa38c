"""Runs inside a test, with no worker."""

from annotations.models import SYSTEM
from judging.runs import run_actions, run_worker


def finish(run):
    """Work on the run in this thread until it is over or paused."""
    run_worker.finish_here(run)
    return run


def judged(dataset, version, **options):
    return finish(run_actions.start(SYSTEM, dataset, version, **options))
