from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

T = TypeVar("T", bound="Devices")


@_attrs_define
class Devices:
    """
    Attributes:
        models (str):
        reranker (str):
        prefilter (str):
        index (str): `exact`, `compressed` or `milvus`.
        precision (str): The precision in which images are encoded.
        backend (None | str | Unset): What encodes images: `openvino` or `torch`.
        text_precision (None | str | Unset):
        text_backend (None | str | Unset):
    """

    models: str
    reranker: str
    prefilter: str
    index: str
    precision: str
    backend: None | str | Unset = UNSET
    text_precision: None | str | Unset = UNSET
    text_backend: None | str | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        models = self.models

        reranker = self.reranker

        prefilter = self.prefilter

        index = self.index

        precision = self.precision

        backend: None | str | Unset
        if isinstance(self.backend, Unset):
            backend = UNSET
        else:
            backend = self.backend

        text_precision: None | str | Unset
        if isinstance(self.text_precision, Unset):
            text_precision = UNSET
        else:
            text_precision = self.text_precision

        text_backend: None | str | Unset
        if isinstance(self.text_backend, Unset):
            text_backend = UNSET
        else:
            text_backend = self.text_backend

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
        if backend is not UNSET:
            field_dict["backend"] = backend
        if text_precision is not UNSET:
            field_dict["text_precision"] = text_precision
        if text_backend is not UNSET:
            field_dict["text_backend"] = text_backend

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        d = dict(src_dict)
        models = d.pop("models")

        reranker = d.pop("reranker")

        prefilter = d.pop("prefilter")

        index = d.pop("index")

        precision = d.pop("precision")

        def _parse_backend(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        backend = _parse_backend(d.pop("backend", UNSET))

        def _parse_text_precision(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        text_precision = _parse_text_precision(d.pop("text_precision", UNSET))

        def _parse_text_backend(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        text_backend = _parse_text_backend(d.pop("text_backend", UNSET))

        devices = cls(
            models=models,
            reranker=reranker,
            prefilter=prefilter,
            index=index,
            precision=precision,
            backend=backend,
            text_precision=text_precision,
            text_backend=text_backend,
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
