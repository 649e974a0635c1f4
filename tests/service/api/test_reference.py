"""Tests what the OpenAPI schema adds: the schema of filters, and the examples."""

import jsonschema_rs
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crosslens.api.app import create_routes
from crosslens.api.openapi import read_examples
from crosslens_errors import FilterError
from crosslens_index.catalogue.fields import FIELDS
from crosslens_index.catalogue.filters import compile_filter
from tests.support.api import batch, serving
from tests.support.examples import fields
from tests.support.photos import photo

pytestmark = pytest.mark.tiny

SCHEMA = create_routes().openapi()


def validator(schema):
    return jsonschema_rs.Draft202012Validator({**schema, "components": SCHEMA["components"]})


IS_FILTER = validator({"$ref": "#/components/schemas/Filter"}).is_valid
OPERATORS = "$eq $ne $in $nin $lt $lte $gt $gte $exists $prefix $contains $not".split()
scalars = st.sampled_from([None, True, False, 0, -2.5, "", "a", "2024", "é" * 256, "a" * 257])
operands = scalars | st.lists(scalars, max_size=2) | st.sampled_from([{}, [[]], [{}]])
names = st.sampled_from(
    [*FIELDS, "price", "metadata", "metadata.", "image.date", "image.metadata.", "$nor", "$eq"]
) | st.sampled_from(["metadata.a", "metadata.a.b", "metadata.\n", "image.metadata.a"])
operators = st.sampled_from([*OPERATORS, "$regex", "$and", "a"])


def nested(leaves, keys, lists=False):
    """Return a strategy for one more level, with too few parts to pass the filters' limits."""
    values = leaves | st.lists(leaves, max_size=2) if lists else leaves
    return leaves | st.dictionaries(keys, values, min_size=1, max_size=2)


conditions = nested(nested(operands, operators), st.just("$not"))
filters = st.dictionaries(names, conditions, max_size=1)
for _ in range(2):
    filters = nested(filters, st.sampled_from(["$and", "$or", "$not"]), lists=True)


def compiles(query):
    try:
        return bool(compile_filter(query, "texts"))
    except FilterError:
        return False


@settings(max_examples=150)
@given(filters | scalars)
@example({"$and": []})
def test_the_schema_of_filters_accepts_what_the_compiler_does(query):
    assert IS_FILTER(query) == compiles(query)


def test_they_agree_on_every_operator_with_every_kind_of_operand():
    with pytest.raises(FilterError) as unknown:
        compile_filter({"id": {"$?": 1}}, "images")
    offered = {word.strip(",") for word in str(unknown.value).split() if word[0] == "$"}
    assert (
        offered == set(OPERATORS) == set(SCHEMA["components"]["schemas"]["Condition"]["properties"])
    )
    for operator in OPERATORS:
        for operand in (None, True, 1, 0.5, "a", "a" * 257, [], [1, None], [[]], {}, {"$gt": 1}):
            query = {"metadata.a": {operator: operand}}
            assert IS_FILTER(query) == compiles(query), query


def test_every_filter_has_the_schema():
    models = SCHEMA["components"]["schemas"].values()
    filters = [
        model["properties"]["filter"] for model in models if "filter" in model.get("properties", ())
    ]
    parameters = SCHEMA["paths"]["/v1/images"]["get"]["parameters"]
    filters += [parameter["schema"] for parameter in parameters if parameter["name"] == "filter"]
    assert len(filters) > 6
    assert all("#/components/schemas/Filter" in str(field) for field in filters)


OPERATIONS = {
    operation["operationId"]: (method, path, operation)
    for path, operations in SCHEMA["paths"].items()
    for method, operation in operations.items()
}
MANIFEST = [
    {
        "id": "example-2",
        "file": "bike.jpg",
        "metadata": {"price": 4900, "in_stock": False, "sales": 3},
    },
    {"op": "patch", "id": "example-3", "metadata": {"price": 12}},
]


def send(http, shown):
    """Send an example as the schema has it, with a file. Return the answer and its schema."""
    method, path, operation = OPERATIONS[shown["operation"]]

    def value(place):
        return place["examples"][shown["name"]]["value"] if shown.get("request") else None

    path, body = path.format(**shown.get("parameters", {})), {}
    content = operation.get("requestBody", {}).get("content", {})
    if form := content.get("multipart/form-data"):
        body = {"data": value(form), "files": {"file": ("cup.jpg", photo("coffee"))}}
    elif content:
        body = {"json": value(content["application/json"])}
    if path == "/v1/batch":
        response = batch(http, MANIFEST, {"bike.jpg": photo("motorcycle")})
    else:
        response = http.request(method, path, **body)
    answer = operation["responses"][str(shown["status"])]["content"]["application/json"]
    return response, answer["schema"]


def test_each_example_works_and_its_answer_has_the_fields_that_are_shown(tmp_path):
    with serving(tmp_path, api_keys="key") as http:
        http.headers["Authorization"] = "Bearer key"
        for shown in read_examples():
            response, schema = send(http, shown)
            assert response.status_code == shown["status"], (shown["name"], response.text)
            validator(schema).validate(shown["answer"])
            assert not response.json().get("notes"), shown["name"]
            # With random weights, the model finds other hits and other words than those shown.
            answer = dict(shown["answer"])
            for name, model in (("results", "Hit"), ("interpretation", "Part")):
                for entry in answer.pop(name) if "timings_ms" in answer and name in answer else ():
                    assert (
                        entry.keys() <= SCHEMA["components"]["schemas"][model]["properties"].keys()
                    )
            if shown["operation"] != "match_texts":
                assert fields(answer) <= fields(response.json()), shown["name"]
