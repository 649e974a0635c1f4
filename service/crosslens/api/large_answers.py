"""Writes an answer's JSON one result at a time, so that other requests can run in between.

FastAPI would write it in one call on the event loop, which stops every request until it returns.
"""

from collections.abc import Sequence

from fastapi import Response
from pydantic import BaseModel

from crosslens.inference.turns import give_way


def in_pieces(answer: BaseModel) -> Response:
    """The answer has `results`, and its route declares its type as the `response_model`."""
    results: Sequence[BaseModel] = vars(answer)["results"]
    pieces = [b'{"results":[']
    for number, result in enumerate(results):
        give_way()
        pieces += b"," if number else b"", result.model_dump_json().encode()
    rest = answer.model_dump_json(exclude={"results"}).removeprefix("{")
    pieces += b"]" if rest == "}" else b"],", rest.encode()
    # Python lets other threads run while it joins many bytes, but not while it joins strings.
    return Response(b"".join(pieces), media_type="application/json")
