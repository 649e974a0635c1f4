"""The catalogue's record of the batches that workers run."""

import time
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from crosslens_index.catalogue.schema import job_results, jobs
from crosslens_index.catalogue.transactions import Reader, WriteTransaction

JobState = Literal["queued", "running", "done", "failed"]


@dataclass(frozen=True)
class JobRecord:
    id: str
    file_names: list[str]
    lines: int
    to_bin: bool = False
    state: JobState = "queued"
    attempts: int = 0
    error: str | None = None
    changed: float = field(default_factory=time.time)


def get_job(reader: Reader, job_id: str) -> JobRecord | None:
    row = reader.run(sa.select(jobs).filter_by(id=job_id)).mappings().first()
    return JobRecord(**row) if row else None


def get_results(reader: Reader, job_id: str) -> list[dict[str, Any]]:
    query = sa.select(job_results.c.result).filter_by(job_id=job_id).order_by(job_results.c.line)
    return list(reader.run(query).scalars())


def add_job(writer: WriteTransaction, job: JobRecord) -> None:
    writer.run(jobs.insert().values(asdict(job)))


def update_job(writer: WriteTransaction, job_id: str, **values: Any) -> None:
    writer.run(jobs.update().filter_by(id=job_id).values(changed=time.time(), **values))


def add_result(writer: WriteTransaction, job_id: str, line: int, result: dict[str, Any]) -> None:
    """Store the result of a line, unless an earlier attempt has stored one."""
    key = {"job_id": job_id, "line": line}
    if writer.run(sa.select(job_results.c.line).filter_by(**key)).first() is None:
        writer.run(job_results.insert().values(result=result, **key))


def ended_before(reader: Reader, moment: float) -> list[JobRecord]:
    query = sa.select(jobs).where(jobs.c.state.in_(["done", "failed"]), jobs.c.changed <= moment)
    return [JobRecord(**row) for row in reader.run(query).mappings()]


def remove_job(writer: WriteTransaction, job_id: str) -> None:
    writer.run(job_results.delete().filter_by(job_id=job_id))
    writer.run(jobs.delete().filter_by(id=job_id))
