from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

T = TypeVar("T", bound="Part")


@_attrs_define
class Part:
    """
    Attributes:
        text (str):
        span (list[int]): Its start and end in the text, in code points.
        role (str): `wanted` or `unwanted` for a thing, and `left`, `right`, `above` or `below` for a relation, `date`,
            `place`, `unwanted_date` and `unwanted_place`. Later releases may add roles.
        term (int | None | Unset): Which of several terms it is in. Terms count from 0: the request's own image, its
            `query`, and then its `terms`.
        phrase (None | str | Unset): Of a thing or a place: what is looked for.
        group (int | None | Unset): Wanted things of one group are alternatives. So are dates and places, whose groups
            are numbered apart from those of things.
        visible (bool | None | Unset): Of a thing. False for a name, which only a label can show.
        has_label (bool | None | Unset): Of a name: whether any item is labelled with it, if labels were searched.
        unchecked (list[str] | None | Unset): Of a thing: the modifiers that the model can't judge, such as a count.
        note (None | str | Unset): Says any of those in a sentence for users.
        subject (int | None | Unset): Of a relation: a thing's place in this list.
        other (int | None | Unset): The thing that the subject lies left of, say. Null is the picture's middle.
        first_day (None | str | Unset): Of a date.
        last_day (None | str | Unset): Of a date. It is included.
        month (int | None | Unset): Of a date that names a month of any year.
        every_year (list[str] | None | Unset): Of a date that names days of any year: the first and the last.
        required (bool | None | Unset): Of a date or a place. If false, it is evidence, and removes nothing.
        clause (list[int] | None | Unset): Of a date or a place: the span of its whole list, with any negation.
    """

    text: str
    span: list[int]
    role: str
    term: int | None | Unset = UNSET
    phrase: None | str | Unset = UNSET
    group: int | None | Unset = UNSET
    visible: bool | None | Unset = UNSET
    has_label: bool | None | Unset = UNSET
    unchecked: list[str] | None | Unset = UNSET
    note: None | str | Unset = UNSET
    subject: int | None | Unset = UNSET
    other: int | None | Unset = UNSET
    first_day: None | str | Unset = UNSET
    last_day: None | str | Unset = UNSET
    month: int | None | Unset = UNSET
    every_year: list[str] | None | Unset = UNSET
    required: bool | None | Unset = UNSET
    clause: list[int] | None | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        text = self.text

        span = self.span

        role = self.role

        term: int | None | Unset
        if isinstance(self.term, Unset):
            term = UNSET
        else:
            term = self.term

        phrase: None | str | Unset
        if isinstance(self.phrase, Unset):
            phrase = UNSET
        else:
            phrase = self.phrase

        group: int | None | Unset
        if isinstance(self.group, Unset):
            group = UNSET
        else:
            group = self.group

        visible: bool | None | Unset
        if isinstance(self.visible, Unset):
            visible = UNSET
        else:
            visible = self.visible

        has_label: bool | None | Unset
        if isinstance(self.has_label, Unset):
            has_label = UNSET
        else:
            has_label = self.has_label

        unchecked: list[str] | None | Unset
        if isinstance(self.unchecked, Unset):
            unchecked = UNSET
        elif isinstance(self.unchecked, list):
            unchecked = self.unchecked

        else:
            unchecked = self.unchecked

        note: None | str | Unset
        if isinstance(self.note, Unset):
            note = UNSET
        else:
            note = self.note

        subject: int | None | Unset
        if isinstance(self.subject, Unset):
            subject = UNSET
        else:
            subject = self.subject

        other: int | None | Unset
        if isinstance(self.other, Unset):
            other = UNSET
        else:
            other = self.other

        first_day: None | str | Unset
        if isinstance(self.first_day, Unset):
            first_day = UNSET
        else:
            first_day = self.first_day

        last_day: None | str | Unset
        if isinstance(self.last_day, Unset):
            last_day = UNSET
        else:
            last_day = self.last_day

        month: int | None | Unset
        if isinstance(self.month, Unset):
            month = UNSET
        else:
            month = self.month

        every_year: list[str] | None | Unset
        if isinstance(self.every_year, Unset):
            every_year = UNSET
        elif isinstance(self.every_year, list):
            every_year = self.every_year

        else:
            every_year = self.every_year

        required: bool | None | Unset
        if isinstance(self.required, Unset):
            required = UNSET
        else:
            required = self.required

        clause: list[int] | None | Unset
        if isinstance(self.clause, Unset):
            clause = UNSET
        elif isinstance(self.clause, list):
            clause = self.clause

        else:
            clause = self.clause

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "text": text,
                "span": span,
                "role": role,
            }
        )
        if term is not UNSET:
            field_dict["term"] = term
        if phrase is not UNSET:
            field_dict["phrase"] = phrase
        if group is not UNSET:
            field_dict["group"] = group
        if visible is not UNSET:
            field_dict["visible"] = visible
        if has_label is not UNSET:
            field_dict["has_label"] = has_label
        if unchecked is not UNSET:
            field_dict["unchecked"] = unchecked
        if note is not UNSET:
            field_dict["note"] = note
        if subject is not UNSET:
            field_dict["subject"] = subject
        if other is not UNSET:
            field_dict["other"] = other
        if first_day is not UNSET:
            field_dict["first_day"] = first_day
        if last_day is not UNSET:
            field_dict["last_day"] = last_day
        if month is not UNSET:
            field_dict["month"] = month
        if every_year is not UNSET:
            field_dict["every_year"] = every_year
        if required is not UNSET:
            field_dict["required"] = required
        if clause is not UNSET:
            field_dict["clause"] = clause

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        d = dict(src_dict)
        text = d.pop("text")

        span = cast(list[int], d.pop("span"))

        role = d.pop("role")

        def _parse_term(data: object) -> int | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(int | None | Unset, data)

        term = _parse_term(d.pop("term", UNSET))

        def _parse_phrase(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        phrase = _parse_phrase(d.pop("phrase", UNSET))

        def _parse_group(data: object) -> int | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(int | None | Unset, data)

        group = _parse_group(d.pop("group", UNSET))

        def _parse_visible(data: object) -> bool | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(bool | None | Unset, data)

        visible = _parse_visible(d.pop("visible", UNSET))

        def _parse_has_label(data: object) -> bool | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(bool | None | Unset, data)

        has_label = _parse_has_label(d.pop("has_label", UNSET))

        def _parse_unchecked(data: object) -> list[str] | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                unchecked_type_0 = cast(list[str], data)

                return unchecked_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[str] | None | Unset, data)

        unchecked = _parse_unchecked(d.pop("unchecked", UNSET))

        def _parse_note(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        note = _parse_note(d.pop("note", UNSET))

        def _parse_subject(data: object) -> int | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(int | None | Unset, data)

        subject = _parse_subject(d.pop("subject", UNSET))

        def _parse_other(data: object) -> int | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(int | None | Unset, data)

        other = _parse_other(d.pop("other", UNSET))

        def _parse_first_day(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        first_day = _parse_first_day(d.pop("first_day", UNSET))

        def _parse_last_day(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        last_day = _parse_last_day(d.pop("last_day", UNSET))

        def _parse_month(data: object) -> int | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(int | None | Unset, data)

        month = _parse_month(d.pop("month", UNSET))

        def _parse_every_year(data: object) -> list[str] | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                every_year_type_0 = cast(list[str], data)

                return every_year_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[str] | None | Unset, data)

        every_year = _parse_every_year(d.pop("every_year", UNSET))

        def _parse_required(data: object) -> bool | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(bool | None | Unset, data)

        required = _parse_required(d.pop("required", UNSET))

        def _parse_clause(data: object) -> list[int] | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                clause_type_0 = cast(list[int], data)

                return clause_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[int] | None | Unset, data)

        clause = _parse_clause(d.pop("clause", UNSET))

        part = cls(
            text=text,
            span=span,
            role=role,
            term=term,
            phrase=phrase,
            group=group,
            visible=visible,
            has_label=has_label,
            unchecked=unchecked,
            note=note,
            subject=subject,
            other=other,
            first_day=first_day,
            last_day=last_day,
            month=month,
            every_year=every_year,
            required=required,
            clause=clause,
        )

        part.additional_properties = d
        return part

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
