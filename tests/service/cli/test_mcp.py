"""Tests `crosslens mcp` with the SDK's own client, over standard input and output."""

import asyncio
import base64
import json
import os
import sys
from contextlib import ExitStack

import pytest
from mcp import Client, StdioServerParameters

from crosslens.cli.connection import Connection
from crosslens.cli.mcp_tools import create_server
from crosslens.settings import Settings
from tests.support.api import ids, ok, upload
from tests.support.photos import photo
from tests.support.processes import Service

pytestmark = pytest.mark.tiny


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text) if tool != "show_images" else result.content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def test_an_agent_searches_one_collection_of_a_server_and_sees_its_thumbnails(library, tmp_path):
    (tmp_path / "cat.jpg").write_bytes(photo("cat"))

    async def use_tools(parameters, http):
        strays = []

        async def note_stray_output(message):
            strays.append(message)

        async with Client(parameters, message_handler=note_stray_output) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {"search", "list_fields", "show_images"}
            assert all(tool.annotations.read_only_hint for tool in tools)

            expected = ok(http.post("/v1/search", json={"query": "a cup"}))["results"]
            first = await call(client, "search", query="a cup", k=2)
            rest = await call(client, "search", query="a cup", cursor=first["next_cursor"])
            assert ids(first["hits"] + rest["hits"]) == ids(expected)
            assert sorted(ids(expected)) == ["sku-0", "sku-1", "sku-2"]
            cheap = {"metadata.price": {"$lt": 2}}
            found = await call(client, "search", image_id="sku-0", filter=cheap)
            assert [(hit["id"], hit["metadata"]) for hit in found["hits"]] == [
                ("sku-1", {"price": 1})
            ]
            found = await call(client, "search", sort=["-metadata.price"], k=1, facets=["id"])
            assert (ids(found["hits"]), found["total"]) == (["sku-2"], 3)
            found = await call(client, "search", filter={"metadata.prize": 1})
            assert "metadata.prize" in found["notes"][0]

            fields = (await call(client, "list_fields"))["images"]
            assert {field["name"]: field["count"] for field in fields}["metadata.price"] == 3

            name, image, missing = await call(client, "show_images", ids=["sku-1", "cat"])
            assert (name.text, image.mime_type) == ("sku-1", "image/jpeg")
            assert base64.b64decode(image.data) == http.get("/v1/images/sku-1/thumbnail").content
            assert missing.text.startswith("cat: There is no image")

            assert "Unknown field" in await refusal(client, "search", filter={"price": 1})
            assert "no 'filters'" in await refusal(client, "search", filters=cheap)
            assert "no 'collection'" in await refusal(client, "search", collection="default")
            for named in (
                str(tmp_path / "cat.jpg"),
                "../info",
                "cat/thumbnail?collection=default#",
            ):
                assert "pattern" in await refusal(client, "search", image_id=named)
                assert "pattern" in await refusal(client, "show_images", ids=[named])
        assert strays == []

    with Service(data_dir=library, api_keys="key") as service:
        http = service.http
        http.headers["Authorization"] = "Bearer key"
        ok(http.put("/v1/collections/shop"))
        http.params = {"collection": "shop"}
        for price, name in enumerate(["cat", "coffee", "rocket"]):
            ok(upload(http, photo(name), id=f"sku-{price}", metadata={"price": price}))
        parameters = StdioServerParameters(
            command=sys.executable,
            args=["-m", "crosslens", "mcp", "--url", service.url, "--collection", "shop"],
            env={"CROSSLENS_API_KEY": "key", "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        asyncio.run(use_tools(parameters, http))


def test_without_a_server_the_tools_open_the_data(library, tmp_path):
    async def use_tools(connection):
        async with Client(create_server(connection)) as client:
            searches = [call(client, "search", query="a cat", k=k) for k in (1, 6)]
            assert [len(found["hits"]) for found in await asyncio.gather(*searches)] == [1, 6]
            assert (await call(client, "show_images", ids=["cat"]))[1].type == "image"

    async def name_the_cause(connection):
        async with Client(create_server(connection)) as client:
            assert "nothing" in await refusal(client, "list_fields")

    for folder, use in ((library, use_tools), (tmp_path / "nothing", name_the_cause)):
        with ExitStack() as opened:
            asyncio.run(use(Connection(Settings(data_dir=folder), None, None, False, opened)))
