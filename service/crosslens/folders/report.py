"""Holds the counts and failures that a scan reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

_MAX_LISTED = 100
_STATES = "indexing", "listing", "failed", "done"  # Several scans report the earliest of these.


@dataclass
class Failure:
    path: str
    error: str


@dataclass
class ScanReport:
    state: Literal["listing", "indexing", "done", "failed"] = "listing"
    total: int = 0
    done: int = 0
    added: int = 0
    updated: int = 0
    renamed: int = 0
    unchanged: int = 0
    returned: int = 0  # These photos were missing.
    removed: int = 0  # These photos are now missing.
    failed: int = 0
    not_seen: int = 0  # These photos are kept, since their folder is offline.
    captions_without_photo: int = 0
    failures: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # They concern the caption file.
    error: str | None = None
    skipped: dict[str, int] = field(default_factory=dict)  # It counts the other files by suffix.
    skipped_files: list[Failure] = field(default_factory=list)  # It names the first 10,000.
    uncounted: list[str] = field(default_factory=list)  # These excluded folders are too large.
    bad_sidecars: list[Failure] = field(default_factory=list)
    seconds_left: int | None = None  # It is an estimate, given while indexing has a pace.

    def count_changes(self) -> int:
        return self.added + self.updated + self.renamed + self.returned + self.removed

    def shortened(self) -> Self:
        lists = "failures", "bad_sidecars", "skipped_files", "uncounted"
        return replace(self, **{name: getattr(self, name)[:_MAX_LISTED] for name in lists})


def combine_reports(reports: Sequence[ScanReport]) -> ScanReport:
    total = ScanReport(state=min((report.state for report in reports), key=_STATES.index))
    for name, zero in vars(total).items():
        parts = [getattr(report, name) for report in reports]
        if isinstance(zero, int | list):
            setattr(total, name, sum(parts, zero))
    total.skipped = dict(
        sum((Counter(report.skipped) for report in reports), Counter()).most_common()
    )
    total.error = next(filter(None, (report.error for report in reports)), None)
    # Sources are scanned side by side, so the slowest decides.
    estimates = (report.seconds_left for report in reports if report.seconds_left is not None)
    total.seconds_left = max(estimates, default=None)
    return total
