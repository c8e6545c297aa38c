"""What a worker does with a run."""

import threading
import time

from annotations.locking import writing
from judging import batches, harness, jobs, leases, settling
from judging.models import Job, Run

SHIFT_SECONDS = 10  # after which a task gives up its place, so that other runs get their share
CHUNK = 20  # items at a time for a judge with no provider, where the commit would cost more than the judging


def work(pk: int) -> bool:
    """Judge the run's items, one after another, for one shift. Says whether to come back for more."""
    related = ["dataset", "split", "version__judge", "version__rubric_version__rubric"]
    run = Run.objects.select_related(*related).filter(pk=pk).first()
    if run is None or not (run.state == Run.State.RUNNING or run.batches.exists()):
        return False
    try:
        harness.check_ready(run.version)
        batches.advance(run)
        return _shift(run)
    except Run.DoesNotExist:  # its dataset has been deleted
        return False
    except Exception as error:
        jobs.pause(run, settling.as_fault(run, error).message)
        return False


def _shift(run: Run) -> bool:
    ends = time.monotonic() + SHIFT_SECONDS
    with writing(run.lock_name):
        jobs.reload(run)
        claimed = _claim(run) if jobs.room(run) else []
    while claimed:
        alone = run.answered_at is None
        with leases.holding(Job, [job.pk for job in claimed]):
            outcomes = [settling.judge(run, job) for job in claimed]
            with writing(run.lock_name):
                settling.settle(run, outcomes)
                # The main thread ends when the process is told to stop. After a resume, one item goes first again.
                stays = time.monotonic() < ends and threading.main_thread().is_alive() and (alone or run.answered_at)
                claimed = _claim(run) if stays else []
                if not claimed:
                    jobs.finish_if_done(run)
                if alone and run.answered_at:
                    jobs.wake(run)
        if not stays:
            return run.state == Run.State.RUNNING
    return False


def _claim(run: Run) -> list[Job]:
    among = batches.half_done(run) if run.batch else run.jobs.all()
    return jobs.claim(run, among, 1 if run.endpoint else CHUNK)


def finish_here(run: Run) -> None:
    """Do all the work in this thread, until the run is over or paused."""
    jobs.reload(run)
    while run.state == Run.State.RUNNING:
        jobs.recover()
        work(run.pk)
        with writing(run.lock_name):
            jobs.reload(run)
            jobs.finish_if_done(run)
        if run.state == Run.State.RUNNING:
            time.sleep(0.05)
    run.refresh_from_db()
