from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..models.scan_report_state import ScanReportState, check_scan_report_state
from ..types import UNSET, Unset

if TYPE_CHECKING:
    from ..models.failure import Failure
    from ..models.scan_report_skipped import ScanReportSkipped


T = TypeVar("T", bound="ScanReport")


@_attrs_define
class ScanReport:
    """
    Attributes:
        state (ScanReportState | Unset):  Default: 'listing'.
        total (int | Unset):  Default: 0.
        done (int | Unset):  Default: 0.
        added (int | Unset):  Default: 0.
        updated (int | Unset):  Default: 0.
        renamed (int | Unset):  Default: 0.
        unchanged (int | Unset):  Default: 0.
        returned (int | Unset):  Default: 0.
        removed (int | Unset):  Default: 0.
        failed (int | Unset):  Default: 0.
        not_seen (int | Unset):  Default: 0.
        captions_without_photo (int | Unset):  Default: 0.
        failures (list[Failure] | Unset):
        warnings (list[str] | Unset):
        error (None | str | Unset):
        skipped (ScanReportSkipped | Unset):
        skipped_files (list[Failure] | Unset):
        uncounted (list[str] | Unset):
        bad_sidecars (list[Failure] | Unset):
        seconds_left (int | None | Unset):
    """

    state: ScanReportState | Unset = "listing"
    total: int | Unset = 0
    done: int | Unset = 0
    added: int | Unset = 0
    updated: int | Unset = 0
    renamed: int | Unset = 0
    unchanged: int | Unset = 0
    returned: int | Unset = 0
    removed: int | Unset = 0
    failed: int | Unset = 0
    not_seen: int | Unset = 0
    captions_without_photo: int | Unset = 0
    failures: list[Failure] | Unset = UNSET
    warnings: list[str] | Unset = UNSET
    error: None | str | Unset = UNSET
    skipped: ScanReportSkipped | Unset = UNSET
    skipped_files: list[Failure] | Unset = UNSET
    uncounted: list[str] | Unset = UNSET
    bad_sidecars: list[Failure] | Unset = UNSET
    seconds_left: int | None | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        state: str | Unset = UNSET
        if not isinstance(self.state, Unset):
            state = self.state

        total = self.total

        done = self.done

        added = self.added

        updated = self.updated

        renamed = self.renamed

        unchanged = self.unchanged

        returned = self.returned

        removed = self.removed

        failed = self.failed

        not_seen = self.not_seen

        captions_without_photo = self.captions_without_photo

        failures: list[dict[str, Any]] | Unset = UNSET
        if not isinstance(self.failures, Unset):
            failures = []
            for failures_item_data in self.failures:
                failures_item = failures_item_data.to_dict()
                failures.append(failures_item)

        warnings: list[str] | Unset = UNSET
        if not isinstance(self.warnings, Unset):
            warnings = self.warnings

        error: None | str | Unset
        if isinstance(self.error, Unset):
            error = UNSET
        else:
            error = self.error

        skipped: dict[str, Any] | Unset = UNSET
        if not isinstance(self.skipped, Unset):
            skipped = self.skipped.to_dict()

        skipped_files: list[dict[str, Any]] | Unset = UNSET
        if not isinstance(self.skipped_files, Unset):
            skipped_files = []
            for skipped_files_item_data in self.skipped_files:
                skipped_files_item = skipped_files_item_data.to_dict()
                skipped_files.append(skipped_files_item)

        uncounted: list[str] | Unset = UNSET
        if not isinstance(self.uncounted, Unset):
            uncounted = self.uncounted

        bad_sidecars: list[dict[str, Any]] | Unset = UNSET
        if not isinstance(self.bad_sidecars, Unset):
            bad_sidecars = []
            for bad_sidecars_item_data in self.bad_sidecars:
                bad_sidecars_item = bad_sidecars_item_data.to_dict()
                bad_sidecars.append(bad_sidecars_item)

        seconds_left: int | None | Unset
        if isinstance(self.seconds_left, Unset):
            seconds_left = UNSET
        else:
            seconds_left = self.seconds_left

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update({})
        if state is not UNSET:
            field_dict["state"] = state
        if total is not UNSET:
            field_dict["total"] = total
        if done is not UNSET:
            field_dict["done"] = done
        if added is not UNSET:
            field_dict["added"] = added
        if updated is not UNSET:
            field_dict["updated"] = updated
        if renamed is not UNSET:
            field_dict["renamed"] = renamed
        if unchanged is not UNSET:
            field_dict["unchanged"] = unchanged
        if returned is not UNSET:
            field_dict["returned"] = returned
        if removed is not UNSET:
            field_dict["removed"] = removed
        if failed is not UNSET:
            field_dict["failed"] = failed
        if not_seen is not UNSET:
            field_dict["not_seen"] = not_seen
        if captions_without_photo is not UNSET:
            field_dict["captions_without_photo"] = captions_without_photo
        if failures is not UNSET:
            field_dict["failures"] = failures
        if warnings is not UNSET:
            field_dict["warnings"] = warnings
        if error is not UNSET:
            field_dict["error"] = error
        if skipped is not UNSET:
            field_dict["skipped"] = skipped
        if skipped_files is not UNSET:
            field_dict["skipped_files"] = skipped_files
        if uncounted is not UNSET:
            field_dict["uncounted"] = uncounted
        if bad_sidecars is not UNSET:
            field_dict["bad_sidecars"] = bad_sidecars
        if seconds_left is not UNSET:
            field_dict["seconds_left"] = seconds_left

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.failure import Failure  # noqa: PLC0415
        from ..models.scan_report_skipped import ScanReportSkipped  # noqa: PLC0415

        d = dict(src_dict)
        _state = d.pop("state", UNSET)
        state: ScanReportState | Unset
        if isinstance(_state, Unset):
            state = UNSET
        else:
            state = check_scan_report_state(_state)

        total = d.pop("total", UNSET)

        done = d.pop("done", UNSET)

        added = d.pop("added", UNSET)

        updated = d.pop("updated", UNSET)

        renamed = d.pop("renamed", UNSET)

        unchanged = d.pop("unchanged", UNSET)

        returned = d.pop("returned", UNSET)

        removed = d.pop("removed", UNSET)

        failed = d.pop("failed", UNSET)

        not_seen = d.pop("not_seen", UNSET)

        captions_without_photo = d.pop("captions_without_photo", UNSET)

        _failures = d.pop("failures", UNSET)
        failures: list[Failure] | Unset = UNSET
        if _failures is not UNSET:
            failures = []
            for failures_item_data in _failures:
                failures_item = Failure.from_dict(failures_item_data)

                failures.append(failures_item)

        warnings = cast(list[str], d.pop("warnings", UNSET))

        def _parse_error(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        error = _parse_error(d.pop("error", UNSET))

        _skipped = d.pop("skipped", UNSET)
        skipped: ScanReportSkipped | Unset
        if isinstance(_skipped, Unset):
            skipped = UNSET
        else:
            skipped = ScanReportSkipped.from_dict(_skipped)

        _skipped_files = d.pop("skipped_files", UNSET)
        skipped_files: list[Failure] | Unset = UNSET
        if _skipped_files is not UNSET:
            skipped_files = []
            for skipped_files_item_data in _skipped_files:
                skipped_files_item = Failure.from_dict(skipped_files_item_data)

                skipped_files.append(skipped_files_item)

        uncounted = cast(list[str], d.pop("uncounted", UNSET))

        _bad_sidecars = d.pop("bad_sidecars", UNSET)
        bad_sidecars: list[Failure] | Unset = UNSET
        if _bad_sidecars is not UNSET:
            bad_sidecars = []
            for bad_sidecars_item_data in _bad_sidecars:
                bad_sidecars_item = Failure.from_dict(bad_sidecars_item_data)

                bad_sidecars.append(bad_sidecars_item)

        def _parse_seconds_left(data: object) -> int | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(int | None | Unset, data)

        seconds_left = _parse_seconds_left(d.pop("seconds_left", UNSET))

        scan_report = cls(
            state=state,
            total=total,
            done=done,
            added=added,
            updated=updated,
            renamed=renamed,
            unchanged=unchanged,
            returned=returned,
            removed=removed,
            failed=failed,
            not_seen=not_seen,
            captions_without_photo=captions_without_photo,
            failures=failures,
            warnings=warnings,
            error=error,
            skipped=skipped,
            skipped_files=skipped_files,
            uncounted=uncounted,
            bad_sidecars=bad_sidecars,
            seconds_left=seconds_left,
        )

        scan_report.additional_properties = d
        return scan_report

    @property
    def additional_keys(self) -> list[str]:
        return list(self.additional_properties.keys())

    def __getitem__(self, key: str) -> Any:
        return self.additional_properties[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.additional_properties[key] = value

    def __delitem__(self, key: str) -> None:
        del self.additional_properties[key]

    def __contains__(self, key: str) -> bool:
        return key in self.additional_properties
