from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

T = TypeVar("T", bound="Outcome")


@_attrs_define
class Outcome:
    """
    Attributes:
        dry_run (bool):
        matched (int | Unset):  Default: 0.
        changed (int | Unset): In a dry run, how many would be. Default: 0.
        ids (list[str] | Unset): The first 100 of those.
        notes (list[str] | Unset): Where the filter names a field that no item has, or compares one with the wrong type.
            It is left out if there is no such place.
    """

    dry_run: bool
    matched: int | Unset = 0
    changed: int | Unset = 0
    ids: list[str] | Unset = UNSET
    notes: list[str] | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        dry_run = self.dry_run

        matched = self.matched

        changed = self.changed

        ids: list[str] | Unset = UNSET
        if not isinstance(self.ids, Unset):
            ids = self.ids

        notes: list[str] | Unset = UNSET
        if not isinstance(self.notes, Unset):
            notes = self.notes

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "dry_run": dry_run,
            }
        )
        if matched is not UNSET:
            field_dict["matched"] = matched
        if changed is not UNSET:
            field_dict["changed"] = changed
        if ids is not UNSET:
            field_dict["ids"] = ids
        if notes is not UNSET:
            field_dict["notes"] = notes

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        d = dict(src_dict)
        dry_run = d.pop("dry_run")

        matched = d.pop("matched", UNSET)

        changed = d.pop("changed", UNSET)

        ids = cast(list[str], d.pop("ids", UNSET))

        notes = cast(list[str], d.pop("notes", UNSET))

        outcome = cls(
            dry_run=dry_run,
            matched=matched,
            changed=changed,
            ids=ids,
            notes=notes,
        )

        outcome.additional_properties = d
        return outcome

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
