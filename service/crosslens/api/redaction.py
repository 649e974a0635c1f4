"""Keeps the server's paths and hosts from a customer's key. The log has what is taken out."""

from dataclasses import replace

from crosslens.folders.report import ScanReport
from crosslens.ingest.jobs import Job
from crosslens.keys.caller import Caller
from crosslens.maintenance.upgrade import UpgradeReport

_IN_THE_LOG = "The server's log has the cause."


def cause_for(caller: Caller, cause: str | None) -> str | None:
    return _IN_THE_LOG if cause and caller.is_limited else cause


def scan_report_for(caller: Caller, report: ScanReport | None) -> ScanReport | None:
    """Shorten a report. Its failures stay, since they name files by their paths in the source."""
    if not (report and caller.is_limited):
        return report and report.shortened()
    warnings = [f"The caption file has a fault. {_IN_THE_LOG}"] if report.warnings else []
    return replace(report.shortened(), error=cause_for(caller, report.error), warnings=warnings)


def upgrade_report_for(caller: Caller, report: UpgradeReport | None) -> UpgradeReport | None:
    return report and replace(report, reason=cause_for(caller, report.reason))


def job_for(caller: Caller, job: Job) -> Job:
    return job.model_copy(update={"error": cause_for(caller, job.error)})
