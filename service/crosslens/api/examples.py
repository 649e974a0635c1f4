"""The requests and answers that the reference shows. A test sends each request to a server."""

from typing import Any, NamedTuple


class Example(NamedTuple):
    name: str
    request: dict[str, Any] | None
    answer: dict[str, Any] | None
    status: int = 200


EXAMPLES: dict[str, list[Example]] = {
    "add_image": [
        Example(
            "A product",
            {"id": "sku-1", "caption": ["A cup, red", "12"], "metadata": '{"price": 4}'},
            None,
            201,
        )
    ],
    "search_by_image": [
        Example("A product", {"image_id": "cat", "k": 1, "box": "[0.1, 0.2, 0.5, 0.9]"}, None)
    ],
    "search_by_text": [Example("A product", {"query": "cat", "k": 1}, None)],
}
