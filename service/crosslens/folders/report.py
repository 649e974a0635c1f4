"""What a scan tells its user."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

_FAILURES_SHOWN = 100
_STATES = "indexing", "listing", "failed", "done"  # Of several scans, the first here is shown.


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
    returned: int = 0  # They were missing.
    removed: int = 0  # They are now missing.
    failed: int = 0
    not_seen: int = 0  # Kept, since their folder is offline.
    captions_without_photo: int = 0
    failures: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # Of the caption file.
    error: str | None = None
    skipped: dict[str, int] = field(default_factory=dict)  # The files beside `total`, by ending.
    skipped_files: list[Failure] = field(default_factory=list)  # The first 10,000 of them.
    uncounted: list[str] = field(default_factory=list)  # Left-out folders too large to count.
    bad_sidecars: list[Failure] = field(default_factory=list)

    def count_changes(self) -> int:
        return self.added + self.updated + self.renamed + self.returned + self.removed

    def shortened(self) -> Self:
        lists = "failures", "bad_sidecars", "skipped_files", "uncounted"
        return replace(self, **{name: getattr(self, name)[:_FAILURES_SHOWN] for name in lists})


def together(reports: Sequence[ScanReport]) -> ScanReport:
    whole = ScanReport(state=min((own.state for own in reports), key=_STATES.index))
    for name, zero in vars(whole).items():
        parts = [getattr(own, name) for own in reports]
        if isinstance(zero, int | list):
            setattr(whole, name, sum(parts, zero))
    whole.skipped = dict(sum((Counter(own.skipped) for own in reports), Counter()).most_common())
    whole.error = next(filter(None, (own.error for own in reports)), None)
    return whole
