import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosslens.ingest.tables import typed_rows


def table(cells, delimiter=",", other="", **options):
    rows = {line: {"price": cell, "other": other} for line, cell in enumerate(cells.split("|"), 2)}
    return typed_rows(rows, delimiter, **options)


def column(*arguments, **options):
    return [row["price"] for row in table(*arguments, **options).rows.values()]


@pytest.mark.parametrize("none", "n/a|N/A|NA|n.a.|k. A.|-|—|?|NULL|nan|TBD|#N/A|#DIV/0!".split("|"))
def test_a_placeholder_is_no_value(none):
    assert column(f"5|{none}|{none}") == [5, None, None]
    assert column(f"TRUE|{none}") == [True, None]
    assert column(f"Namibia|{none}") == ["Namibia", none]


def test_other_text_among_numbers_is_kept_and_named():
    cells = "5|7.5" + "|on request" * 3
    assert column(cells) == [5, 7.5, *["on request"] * 3]
    assert "line 4: 'on request'" in table(cells).notes[0]


@pytest.mark.parametrize(
    ("cells", "delimiter", "other", "values"),
    [
        ("1.299|12,50", ";", "", [1299, 12.5]),
        ("1.299|12,50", ",", "2.5", [1299, 12.5]),
        ("1.299|899", ";", "0,5", [1299, 899]),
        ("1,299|899", ";", "0,5", [1.299, 899]),
        ("1,299|12.50", ",", "", [1299, 12.5]),
        ("1,299|899", ",", "0.5", [1299, 899]),
        ("1.299|0.450", ",", "", [1.299, 0.45]),
        ("13.405|52.52", ";", "9,90", [13.405, 52.52]),
        ("1.299|1.234.567", ";", "", [1299, 1234567]),
        ("12,50|8,00", "\t", "", [12.5, 8]),
        ("12,50|12.5", ";", "", [12.5, 12.5]),
        ("1 299,5|1\u202f299|12,-", ";", "", [1299.5, 1299, 12]),
        ("1'299.50|1,29,999|.5|1e-05", ",", "", [1299.5, 129999, 0.5, 1e-5]),
        ("$1,299.00|-$5|'-2|\u22123", ",", "", [1299, -5, -2, -3]),
        ("($5.00)|5.00-|1.2995E+03|１２．５", ",", "", [-5, -5, 1299.5, 12.5]),
        ("1.299 €|12,50 €", ";", "", [1299, 12.5]),
    ],
)
def test_a_number_gets_its_value(cells, delimiter, other, values):
    assert column(cells, delimiter, other) == values


@pytest.mark.parametrize(
    "cells",
    ["007|8", "1234567890123456|1", "$5|€6", "5%|6%", "S|M|38", "38,40|40,42", "192.168.100.200"],
)
def test_what_is_no_amount_stays_text(cells):
    assert column(cells, other="9.90") == cells.split("|")


@pytest.mark.parametrize(
    ("cells", "delimiter", "other", "with_point", "with_comma"),
    [
        ("1.299|5", ";", "", 1.299, 1299),
        ("1.299|5", ";", "15.6", 1.299, 1299),
        ("1.299|5", ",", "", 1.299, 1299),
        ("1,299|5", ",", "", 1299, 1.299),
        ("1,299|2.5|2,5", ";", "", 1299, 1.299),
        ("38,40|5", ",", "", "38,40", 38.4),
    ],
)
def test_an_ambiguous_number_is_never_guessed(cells, delimiter, other, with_point, with_comma):
    typed = table(cells, delimiter, other)
    assert "price" not in typed.rows[2]
    assert typed.ambiguities[0].startswith(f"line 2: {cells.split('|')[0]!r} in the column 'price'")
    for mark, value in {"point": with_point, "comma": with_comma}.items():
        assert column(cells, delimiter, other, decimal=mark)[0] == value


@given(
    st.lists(st.integers(-(10**9), 10**9) | st.integers(0, 9999), min_size=1, max_size=4),
    st.integers(0, 4),
    st.sampled_from([".", ".,", ".'", ",", ",.", ", "]),
    st.sampled_from(",;\t"),
)
def test_a_column_is_read_right_or_called_ambiguous(units, decimals, marks, delimiter):
    values = [unit / 10**decimals for unit in units]
    local = {ord("."): marks[0], ord(","): marks[1:]}
    cells = "|".join(f"{value:,.{decimals}f}".translate(local) for value in values)
    assert table(cells, delimiter).ambiguities or column(cells, delimiter) == values
