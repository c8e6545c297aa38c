"""Grades a long stream of items on several cores, in bounded memory."""

import multiprocessing
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from typing import NamedTuple

from judging.extraction.grading import grade
from judging.extraction.reports.summary import Summary
from judging.extraction.settings import CheckSettings

CHUNK_CHARACTERS = 500_000
MOST_PROCESSES = 4  # one process reads the file, and cannot feed more


class Row(NamedTuple):
    item: str
    output: str
    reference: str
    source_text: str
    group: str | None


def summarise(rows: Iterable[Row], settings: CheckSettings, listed: int) -> Summary:
    """The first chunk is graded here, so a short file starts no process."""
    chunks, processes = _chunks(rows), min(os.cpu_count() or 1, MOST_PROCESSES)
    summary = _summary(next(chunks), settings, listed)
    waiting: deque[Future[Summary]] = deque()
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        for chunk in chunks:
            waiting.append(pool.submit(_summary, chunk, settings, listed))
            if len(waiting) > 2 * processes:
                summary.join(waiting.popleft().result())
        for part in waiting:
            summary.join(part.result())
    return summary


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    size = 0
    for row in rows:
        if size > CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
        chunk.append(row)
        size += len(row.item) + len(row.output) + len(row.reference) + len(row.source_text)
    yield chunk


def _summary(rows: list[Row], settings: CheckSettings, listed: int) -> Summary:
    summary = Summary(listed)
    for row in rows:
        summary.add(row.item, grade(row.output, row.reference, row.source_text, settings), row.group)
    return summary
