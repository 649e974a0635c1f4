"""Sends a batch of any size as a series of small requests."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

from crosslens_client._calls import Call, Json, run_batch
from crosslens_client.generated import models

Progress = Callable[[int, int], object] | bool | None
Steps = Generator[Call[models.BatchResults], models.BatchResults, models.BatchResults]
# These limits let the server answer each request well within the timeout.
_FILES_PER_REQUEST, _LINES_PER_REQUEST = 16, 200


def _print_progress(done: int, total: int) -> None:
    print(f"\r{done:,} of {total:,} lines", end="\n" * (done == total), file=sys.stderr, flush=True)


def _file_failure(number: int, line: Json) -> models.LineResult | None:
    """Return the result of a line whose file can't be opened, or None for any other line."""
    try:
        if line.get("file") is not None:
            Path(line["file"]).open("rb").close()
        return None
    except (OSError, ValueError) as error:
        detail = f"Can't read {str(line['file'])!r}: {getattr(error, 'strerror', error)}."
        problem = models.Problem(title="Unprocessable Entity", status=422, detail=detail)
        return models.LineResult(line=number, status=422, id=line.get("id"), error=problem)


def _chunks(lines: Iterable[Json]) -> Iterator[dict[int, Json]]:
    """Yield the lines of each request, by their numbers in the whole batch."""
    chunk, files = dict[int, Json](), 0
    for number, line in enumerate(lines, 1):
        chunk[number] = line
        files += "file" in line
        if files == _FILES_PER_REQUEST or len(chunk) == _LINES_PER_REQUEST:
            yield chunk
            chunk, files = {}, 0
    if chunk:
        yield chunk


def steps(operations: Iterable[Json], progress: Progress) -> Steps:
    """Yield each request, receive its answer, and return the results of all lines.

    It is a generator so that the sync and the async client can both drive it.
    """
    if progress is None:
        progress = bool(sys.stderr) and sys.stderr.isatty()
    report = _print_progress if progress is True else progress
    lines, results = list(operations), list[models.LineResult]()
    for chunk in _chunks(lines):
        readable = {}
        for number, line in chunk.items():
            if failure := _file_failure(number, line):
                results.append(failure)
            else:
                readable[number] = line
        if readable:
            answer = yield run_batch(readable.values())
            for number, result in zip(readable, answer.results, strict=True):
                result.line = number
            results += answer.results
        if report:
            report(len(results), len(lines))
    results.sort(key=lambda result: result.line)
    failed = sum(isinstance(result.error, models.Problem) for result in results)
    return models.BatchResults(succeeded=len(results) - failed, failed=failed, results=results)


def next_step(steps: Steps, answer: Any) -> Call[models.BatchResults] | models.BatchResults:
    """Hand over the last request's answer. Return the next request, or the final results."""
    try:
        return steps.send(answer)
    except StopIteration as end:
        return end.value
