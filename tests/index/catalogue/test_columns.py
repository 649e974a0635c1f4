"""Columns and single values come from the index of the fields, on both databases."""

from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from crosslens_index.catalogue.columns import ColumnName, Columns
from crosslens_index.catalogue.records import ImageItem
from crosslens_index.catalogue.values import Value, is_held
from tests.support.catalogues import open_storage, put

VALUES = [1, "1", 1.5, True, "true", None, "", "2024-07-01", "2024-07-02", ["a,b", 1], 12345678.25]


def store(storage, values):
    with storage.write() as writer:
        items = (
            ImageItem(id=f"i{n}", sha256=f"h{n}", name="", metadata={"x": value})
            for n, value in enumerate(values, 1)
        )
        return [put(writer, item, np.ones(1)) for item in items]


def items_by_value(storage, columns, *name):
    with storage.read() as reader:
        column = columns.current(reader, ColumnName("images", *name))
    codes = set(column.codes.tolist())
    return {column.values[code]: sorted(column.items[column.codes == code]) for code in codes}


def test_values_that_read_alike_stay_apart(storage):
    columns, (first, *_) = Columns(), store(storage, VALUES)
    expected = {
        Value("number", "1", 1): [1, 10],
        Value("string", "1"): [2],
        Value("number", "1.5", 1.5): [3],
        Value("literal", "true"): [4],
        Value("string", "true"): [5],
        Value("literal", "null"): [6],
        Value("string", ""): [7],
        Value("string", "2024-07"): [8, 9],
        Value("container", ""): [10],
        Value("string", "a,b"): [10],
        Value("number", "12345678.25", 12345678.25): [11],
    }
    assert items_by_value(storage, columns, "metadata.x", 7) == expected
    with storage.write() as writer:
        writer.put(replace(first, metadata={"x": ["2024-07-03", "new"]}))
    expected |= {
        Value("number", "1", 1): [10],
        Value("string", "2024-07"): [1, 8, 9],
        Value("container", ""): [1, 10],
        Value("string", "new"): [1],
    }
    assert items_by_value(storage, columns, "metadata.x", 7) == expected
    asked = ColumnName("images", "metadata.x", 7), ColumnName("images", "sha256")
    assert list(map(columns.has, asked)) == [True, False]
    assert items_by_value(storage, columns, "sha256")[Value("string", "h11")] == [11]
    with storage.read() as reader:
        held = [is_held(reader, "images", "metadata.x", text) for text in ("new", "New", "a")]
    assert held == [True, False, False]


def test_numbers_and_odd_texts_come_back_as_they_are(storage):
    values = [0.1 + 0.2, -2.5e-300, 2**63 + 1, 1e300, -1e300, " ", "a;b, c", "<0>", "x\ny"]
    store(storage, values)
    found = items_by_value(storage, Columns(), "metadata.x")
    by_item = {item: value for value, (item,) in found.items()}
    read = [by_item[n].number or by_item[n].text for n in range(1, len(values) + 1)]
    assert read == [value if isinstance(value, str) else float(value) for value in values]


def test_a_column_is_read_from_the_index_alone(tmp_path, opened):
    """The table's rows of one field lie all over a large catalogue's file."""
    store(storage := open_storage(opened, data_dir=tmp_path), VALUES)
    with storage.read() as reader:
        run = []
        sa.event.listen(reader.connection, "before_cursor_execute", lambda *a: run.append(a[2:4]))
        Columns().current(reader, ColumnName("images", "metadata.x"))
        of_fields = [(sql, values) for sql, values in run if "GROUP BY" in sql]
        explain = reader.connection.exec_driver_sql
        plans = [explain(f"EXPLAIN QUERY PLAN {sql}", values).all() for sql, values in of_fields]
    assert plans
    for plan in plans:
        steps = " ".join(step.detail for step in plan)
        assert "COVERING INDEX ix_fields_by_text" in steps
        assert "TEMP B-TREE" not in steps  # That would be a sort.
