from annotations import queue
from annotations.background import periodic


@periodic(60)
def end_expired() -> None:
    queue.end_expired()
