from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from attrs import define as _attrs_define
from attrs import field as _attrs_field

T = TypeVar("T", bound="Devices")


@_attrs_define
class Devices:
    """
    Attributes:
        models (str):
        reranker (str):
        prefilter (str):
        index (str): `exact`, `compressed` or `milvus`.
        precision (str):
    """

    models: str
    reranker: str
    prefilter: str
    index: str
    precision: str
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        models = self.models

        reranker = self.reranker

        prefilter = self.prefilter

        index = self.index

        precision = self.precision

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "models": models,
                "reranker": reranker,
                "prefilter": prefilter,
                "index": index,
                "precision": precision,
            }
        )

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        d = dict(src_dict)
        models = d.pop("models")

        reranker = d.pop("reranker")

        prefilter = d.pop("prefilter")

        index = d.pop("index")

        precision = d.pop("precision")

        devices = cls(
            models=models,
            reranker=reranker,
            prefilter=prefilter,
            index=index,
            precision=precision,
        )

        devices.additional_properties = d
        return devices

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
