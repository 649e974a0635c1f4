from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import define as _attrs_define
from attrs import field as _attrs_field

if TYPE_CHECKING:
    from ..models.model_info_fingerprints import ModelInfoFingerprints


T = TypeVar("T", bound="ModelInfo")


@_attrs_define
class ModelInfo:
    """
    Attributes:
        name (str):
        detector (str):
        scorer (str):
        fingerprints (ModelInfoFingerprints):
        calibrated (bool): Whether hits have a `relevance`.
    """

    name: str
    detector: str
    scorer: str
    fingerprints: ModelInfoFingerprints
    calibrated: bool
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        name = self.name

        detector = self.detector

        scorer = self.scorer

        fingerprints = self.fingerprints.to_dict()

        calibrated = self.calibrated

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "name": name,
                "detector": detector,
                "scorer": scorer,
                "fingerprints": fingerprints,
                "calibrated": calibrated,
            }
        )

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.model_info_fingerprints import ModelInfoFingerprints  # noqa: PLC0415

        d = dict(src_dict)
        name = d.pop("name")

        detector = d.pop("detector")

        scorer = d.pop("scorer")

        fingerprints = ModelInfoFingerprints.from_dict(d.pop("fingerprints"))

        calibrated = d.pop("calibrated")

        model_info = cls(
            name=name,
            detector=detector,
            scorer=scorer,
            fingerprints=fingerprints,
            calibrated=calibrated,
        )

        model_info.additional_properties = d
        return model_info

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
