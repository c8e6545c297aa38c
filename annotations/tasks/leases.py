from annotations.core.background import periodic
from annotations.labelling import queue


@periodic(60)
def end_expired() -> None:
    queue.end_expired()
