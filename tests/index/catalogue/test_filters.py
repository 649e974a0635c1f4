"""Compare the filter compiler with a simple implementation of the documented rules, and fuzz it."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosslens_errors import FilterError
from crosslens_index.catalogue import Catalogue
from crosslens_index.catalogue.filters import compile_filter, matching_views, passing_views
from crosslens_index.catalogue.records import ImageItem
from tests.support.catalogues import put

VALUES = [None, True, False, 0, 1, 1.0, -2.5, 7, "", "a", "ab", "B", "1", "é"]
ROWS = [{"x": v} for v in VALUES] + [{}, {"x": [1, "a"]}, {"x": [], "y": 7}, {"x": 1, "y": "ab"}]
RANGES = {"$lt": operator.lt, "$lte": operator.le, "$gt": operator.gt, "$gte": operator.ge}

scalars = st.sampled_from(VALUES)
conditions = st.one_of(
    scalars.map(lambda v: {"$eq": v}),
    st.lists(scalars, max_size=3).map(lambda v: {"$in": v}),
    scalars.map(lambda v: {"$ne": v}),
    st.lists(scalars, max_size=3).map(lambda v: {"$nin": v}),
    st.sampled_from(["", "A", "b", "É", "%"]).map(lambda v: {"$contains": v}),
    st.booleans().map(lambda v: {"$exists": v}),
    st.sampled_from(["", "a", "é"]).map(lambda v: {"$prefix": v}),
    st.dictionaries(st.sampled_from(list(RANGES)), st.sampled_from(VALUES[3:]), min_size=1),
)
filters = st.dictionaries(st.sampled_from(["metadata.x", "metadata.y"]), conditions)
for _ in range(2):
    lists = st.lists(filters, min_size=1, max_size=2)
    filters |= st.one_of(
        *(
            st.fixed_dictionaries({k: v})
            for k, v in (("$and", lists), ("$or", lists), ("$not", filters))
        )
    )

OPERATORS = ["$and", "$or", "$not", "$in", "$eq", "$lt", "$prefix", "$exists", "$contains", "$nin"]
words = st.sampled_from([*OPERATORS, "sha256", "date", "id", "metadata.x", "file.path"])
any_text = st.text(st.characters(exclude_categories=()))
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text | st.just(10**400),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(words | any_text, inner, max_size=3)
    ),
)


def kind(value):
    return float if type(value) is int else type(value)


def passes(row, name, test, operand):
    if test == "$exists":
        return (name in row) == operand
    if test in ("$ne", "$nin"):
        return not passes(row, name, {"$ne": "$eq", "$nin": "$in"}[test], operand)
    values = [] if name not in row else row[name] if isinstance(row[name], list) else [row[name]]
    on_strings = {"$prefix": str.startswith, "$contains": lambda v, o: o.lower() in v.lower()}
    compare = (RANGES | on_strings).get(test, operator.eq)
    operands = operand if test == "$in" else [operand]
    return any(kind(v) == kind(o) and compare(v, o) for v in values for o in operands)


def matches(row, query):
    def one(key, value):
        if key == "$not":
            return not matches(row, value)
        if key in ("$and", "$or"):
            return (all if key == "$and" else any)(matches(row, inner) for inner in value)
        return all(passes(row, key[-1], *test) for test in value.items())

    return all(one(*entry) for entry in query.items())


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    catalogue = Catalogue(tmp_path_factory.mktemp("filters") / "catalogue.sqlite")
    with catalogue.write() as writer:
        writer.set_bundle("b", {"f": b""}, {"images": "fi", "texts": "ft"})
        for n, row in enumerate(ROWS):
            put(writer, ImageItem(id=str(n), sha256="h", name="", metadata=row), np.ones(1))
    with catalogue.read() as opened:
        yield opened
    catalogue.close()


@given(filters)
def test_a_filter_matches_what_the_rules_say(reader, query):
    expected = [pk for pk, row in enumerate(ROWS, 1) if matches(row, query)]
    where = compile_filter(query, "images")
    assert sorted(matching_views(reader, where)) == expected
    assert sorted(passing_views(reader, where, range(1, len(ROWS) + 1))) == expected


@given(junk | st.dictionaries(words, junk, max_size=2))
def test_junk_is_refused_or_runs(reader, query):
    try:
        where = compile_filter(query, "images")
    except FilterError as error:
        assert str(error).endswith(".")
    else:
        assert sorted(matching_views(reader, where)) == sorted(
            passing_views(reader, where, range(99))
        )


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"price": 1}, "metadata.NAME"),
        ({"metadata.x": {"$regex": "a"}}, "Unknown operator"),
        ({"metadata.x": float("nan")}, "finite"),
        ({"metadata.x": {"$prefix": "a" * 257}}, "256 characters"),
        ({"$or": [{"id": "a"}] * 101}, "100 conditions"),
    ],
)
def test_a_bad_filter_names_its_cause(query, cause):
    with pytest.raises(FilterError, match=cause):
        compile_filter(query, "images")
