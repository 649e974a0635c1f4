import json

import pytest

from crosslens.ingest.manifest_lines import manifest_lines, parse_operation
from crosslens_errors import InputError

OPERATIONS = [{"id": "a", "text": "Linen, # 1"}, {"op": "delete", "id": "b"}]
FIRST, SECOND = map(json.dumps, OPERATIONS)


@pytest.mark.parametrize(
    ("manifest", "numbers"),
    [
        (f"{FIRST}\r{SECOND}\r", [1, 2]),
        (f"\ufeff\r\n  {FIRST},\r\n\r\n{SECOND}", [2, 4]),
        (f"```json\n// Nightly\n{FIRST}\n# Old stock\n{SECOND}\n```", [3, 5]),
        (json.dumps(OPERATIONS), [1, 2]),
        ("// Nightly\n" + json.dumps(OPERATIONS, indent=2), [3, 7]),
        ("\n".join(json.dumps(operation, indent=2) for operation in OPERATIONS), [1, 5]),
    ],
)
def test_it_is_read_however_it_was_saved(manifest, numbers):
    lines = manifest_lines(manifest)
    read = [
        parse_operation(line).model_dump(exclude_unset=True, exclude="type") for _, line in lines
    ]
    assert (read, [number for number, _ in lines]) == (OPERATIONS, numbers)


def test_a_cut_array_gets_one_message():
    with pytest.raises(InputError, match=r"line 8: not valid JSON.*JSON Lines"):
        manifest_lines(json.dumps(OPERATIONS, indent=2)[:-9])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "a", "text": null, "image_id": "b"}', "`text` is null"),
        ('{"id": "a", "text": null}', "`text` is null"),
        ('{"id": "a", "caption": "x"}', "'caption'. Use .*captions"),
        ('{"op": "delete", "id": "a", "id": "b"}', "'id' is given twice"),
        ("3", "must be a JSON object"),
    ],
)
def test_an_error_names_its_field(line, cause):
    with pytest.raises(InputError, match=cause):
        parse_operation(line)
