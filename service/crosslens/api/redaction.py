"""Keeps the server's paths and hosts from a customer's key. The log has what is taken out."""

import os
from dataclasses import replace

from crosslens.folders.report import Failure, ScanReport
from crosslens.ingest.jobs import Job
from crosslens.keys.caller import Caller
from crosslens.maintenance.upgrade import UpgradeReport

_IN_THE_LOG = "The server's log has the cause."


def cause_for(caller: Caller, cause: str | None) -> str | None:
    return _IN_THE_LOG if cause and caller.is_limited else cause


def failures_for(caller: Caller, failures: list[Failure]) -> list[Failure]:
    """A failure's own path is inside its source, but its cause may quote a whole one."""
    return [
        replace(failure, error=_IN_THE_LOG)
        if caller.is_limited and os.sep in failure.error
        else failure
        for failure in failures
    ]


def scan_report_for(caller: Caller, report: ScanReport | None) -> ScanReport | None:
    report = report and report.shortened()
    if not (report and caller.is_limited):
        return report
    return replace(
        report,
        error=cause_for(caller, report.error),
        warnings=[f"The caption file has a fault. {_IN_THE_LOG}"] if report.warnings else [],
        failures=failures_for(caller, report.failures),
        bad_sidecars=failures_for(caller, report.bad_sidecars),
    )


def upgrade_report_for(caller: Caller, report: UpgradeReport | None) -> UpgradeReport | None:
    return report and replace(report, reason=cause_for(caller, report.reason))


def job_for(caller: Caller, job: Job) -> Job:
    return job.model_copy(update={"error": cause_for(caller, job.error)})
