from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

if TYPE_CHECKING:
    from ..models.hit import Hit
    from ..models.part import Part
    from ..models.search_results_facets_type_0 import SearchResultsFacetsType0
    from ..models.search_results_timings_ms import SearchResultsTimingsMs


T = TypeVar("T", bound="SearchResults")


@_attrs_define
class SearchResults:
    """
    Attributes:
        results (list[Hit]):
        truncated (bool): The query was cut to the model's length.
        timings_ms (SearchResultsTimingsMs):
        next_cursor (None | str | Unset): Give this as `cursor` for the next page. It is null on the last page.
        notes (list[str] | Unset): What may surprise, such as a filter on a field that no item has.
        interpretation (list[Part] | Unset): The text's things, relations, date and place. Empty if it was searched
            whole.
        min_relevance (float | None | Unset): The cut-off that was applied. `sort` has one of its own.
        total (int | None | Unset): With `facets`: the items, or groups, that pass the filter and cut-off.
        counted_all (bool | None | Unset): False if more passed the cut-off than a search may count.
        facets (None | SearchResultsFacetsType0 | Unset):
    """

    results: list[Hit]
    truncated: bool
    timings_ms: SearchResultsTimingsMs
    next_cursor: None | str | Unset = UNSET
    notes: list[str] | Unset = UNSET
    interpretation: list[Part] | Unset = UNSET
    min_relevance: float | None | Unset = UNSET
    total: int | None | Unset = UNSET
    counted_all: bool | None | Unset = UNSET
    facets: None | SearchResultsFacetsType0 | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        from ..models.search_results_facets_type_0 import SearchResultsFacetsType0  # noqa: PLC0415

        results = []
        for results_item_data in self.results:
            results_item = results_item_data.to_dict()
            results.append(results_item)

        truncated = self.truncated

        timings_ms = self.timings_ms.to_dict()

        next_cursor: None | str | Unset
        if isinstance(self.next_cursor, Unset):
            next_cursor = UNSET
        else:
            next_cursor = self.next_cursor

        notes: list[str] | Unset = UNSET
        if not isinstance(self.notes, Unset):
            notes = self.notes

        interpretation: list[dict[str, Any]] | Unset = UNSET
        if not isinstance(self.interpretation, Unset):
            interpretation = []
            for interpretation_item_data in self.interpretation:
                interpretation_item = interpretation_item_data.to_dict()
                interpretation.append(interpretation_item)

        min_relevance: float | None | Unset
        if isinstance(self.min_relevance, Unset):
            min_relevance = UNSET
        else:
            min_relevance = self.min_relevance

        total: int | None | Unset
        if isinstance(self.total, Unset):
            total = UNSET
        else:
            total = self.total

        counted_all: bool | None | Unset
        if isinstance(self.counted_all, Unset):
            counted_all = UNSET
        else:
            counted_all = self.counted_all

        facets: dict[str, Any] | None | Unset
        if isinstance(self.facets, Unset):
            facets = UNSET
        elif isinstance(self.facets, SearchResultsFacetsType0):
            facets = self.facets.to_dict()
        else:
            facets = self.facets

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "results": results,
                "truncated": truncated,
                "timings_ms": timings_ms,
            }
        )
        if next_cursor is not UNSET:
            field_dict["next_cursor"] = next_cursor
        if notes is not UNSET:
            field_dict["notes"] = notes
        if interpretation is not UNSET:
            field_dict["interpretation"] = interpretation
        if min_relevance is not UNSET:
            field_dict["min_relevance"] = min_relevance
        if total is not UNSET:
            field_dict["total"] = total
        if counted_all is not UNSET:
            field_dict["counted_all"] = counted_all
        if facets is not UNSET:
            field_dict["facets"] = facets

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.hit import Hit  # noqa: PLC0415
        from ..models.part import Part  # noqa: PLC0415
        from ..models.search_results_facets_type_0 import SearchResultsFacetsType0  # noqa: PLC0415
        from ..models.search_results_timings_ms import SearchResultsTimingsMs  # noqa: PLC0415

        d = dict(src_dict)
        results = []
        _results = d.pop("results")
        for results_item_data in _results:
            results_item = Hit.from_dict(results_item_data)

            results.append(results_item)

        truncated = d.pop("truncated")

        timings_ms = SearchResultsTimingsMs.from_dict(d.pop("timings_ms"))

        def _parse_next_cursor(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        next_cursor = _parse_next_cursor(d.pop("next_cursor", UNSET))

        notes = cast(list[str], d.pop("notes", UNSET))

        _interpretation = d.pop("interpretation", UNSET)
        interpretation: list[Part] | Unset = UNSET
        if _interpretation is not UNSET:
            interpretation = []
            for interpretation_item_data in _interpretation:
                interpretation_item = Part.from_dict(interpretation_item_data)

                interpretation.append(interpretation_item)

        def _parse_min_relevance(data: object) -> float | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(float | None | Unset, data)

        min_relevance = _parse_min_relevance(d.pop("min_relevance", UNSET))

        def _parse_total(data: object) -> int | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(int | None | Unset, data)

        total = _parse_total(d.pop("total", UNSET))

        def _parse_counted_all(data: object) -> bool | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(bool | None | Unset, data)

        counted_all = _parse_counted_all(d.pop("counted_all", UNSET))

        def _parse_facets(data: object) -> None | SearchResultsFacetsType0 | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                facets_type_0 = SearchResultsFacetsType0.from_dict(data)

                return facets_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(None | SearchResultsFacetsType0 | Unset, data)

        facets = _parse_facets(d.pop("facets", UNSET))

        search_results = cls(
            results=results,
            truncated=truncated,
            timings_ms=timings_ms,
            next_cursor=next_cursor,
            notes=notes,
            interpretation=interpretation,
            min_relevance=min_relevance,
            total=total,
            counted_all=counted_all,
            facets=facets,
        )

        search_results.additional_properties = d
        return search_results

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
