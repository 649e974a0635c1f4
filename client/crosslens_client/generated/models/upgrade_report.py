from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

T = TypeVar("T", bound="UpgradeReport")


@_attrs_define
class UpgradeReport:
    """Of the `total` items, some are `done` for the current edition of `model`.

    Some are `waiting` because they can't be read. If the move is held up, `reason` says why.

        Attributes:
            model (str):
            total (int | Unset):  Default: 0.
            done (int | Unset):  Default: 0.
            waiting (int | Unset):  Default: 0.
            reason (None | str | Unset):
    """

    model: str
    total: int | Unset = 0
    done: int | Unset = 0
    waiting: int | Unset = 0
    reason: None | str | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        model = self.model

        total = self.total

        done = self.done

        waiting = self.waiting

        reason: None | str | Unset
        if isinstance(self.reason, Unset):
            reason = UNSET
        else:
            reason = self.reason

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "model": model,
            }
        )
        if total is not UNSET:
            field_dict["total"] = total
        if done is not UNSET:
            field_dict["done"] = done
        if waiting is not UNSET:
            field_dict["waiting"] = waiting
        if reason is not UNSET:
            field_dict["reason"] = reason

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        d = dict(src_dict)
        model = d.pop("model")

        total = d.pop("total", UNSET)

        done = d.pop("done", UNSET)

        waiting = d.pop("waiting", UNSET)

        def _parse_reason(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        reason = _parse_reason(d.pop("reason", UNSET))

        upgrade_report = cls(
            model=model,
            total=total,
            done=done,
            waiting=waiting,
            reason=reason,
        )

        upgrade_report.additional_properties = d
        return upgrade_report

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
