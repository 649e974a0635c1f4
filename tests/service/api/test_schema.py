import json
import subprocess
import sys
from pathlib import Path

import pytest

from crosslens.api.app import create_routes
from tests.support.api import ids, search
from tests.support.processes import Service
from tests.support.servers import program

pytestmark = pytest.mark.tiny

ROOT = Path(__file__).parents[3]


def test_the_committed_schema_is_the_servers():
    assert json.loads((ROOT / "openapi.json").read_text()) == create_routes().openapi()


def schema_to_fuzz(schema):
    """Leave out two parts, which have tests of their own and would use up this one's requests."""
    # Covering every field with every operator at every depth takes over 10,000 requests a route.
    schema["components"]["schemas"]["Filter"] = {"type": "object"}
    # With a random collection, nearly every answer would be a 404.
    for operation in (each for path in schema["paths"].values() for each in path.values()):
        parameters = operation.get("parameters", [])
        operation["parameters"] = [each for each in parameters if each["name"] != "collection"]
    return json.dumps(schema)


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(library, tmp_path):
    kinds = ("status_code", "content_type", "response_schema")
    checks = ",".join(["not_a_server_error", *(f"{kind}_conformance" for kind in kinds)])
    # Without a key of its own, the first key that it issued would lock it out.
    with Service(data_dir=library, api_keys="key") as service:
        schemathesis = Path(sys.executable).with_name("schemathesis")
        schema = schema_to_fuzz(service.http.get("/openapi.json").json())
        (tmp_path / "openapi.json").write_text(schema)
        command = [schemathesis, "run", "openapi.json", "--url", service.url]
        command += ["--header", "Authorization: Bearer key"]
        options = [f"--checks={checks}", "--max-examples=15", "--seed=0", "--request-timeout=60"]
        options += ["--suppress-health-check=all", "--phases=examples,coverage,fuzzing"]
        result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


CALL = """
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

const client = createClient<paths>({ baseUrl: "URL" });
const { data } = await client.POST("/v1/search/text", {
  body: { query: "a cat", k: 1,
    filter: { $or: [{ "metadata.price": { $gte: 0 } }, { id: "" }] } },
});
const best: string | undefined = data?.results[0]?.id;
console.log(best);
"""


def test_a_generated_typescript_client_searches(library, tmp_path):
    def run(*command):
        result = subprocess.run(
            [program(command[0]), *command[1:]], cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    (tmp_path / "package.json").write_text('{"type": "module"}')
    run(
        "npm", "install", "--no-audit", "openapi-typescript@7", "openapi-fetch@0.14", "typescript@5"
    )
    run(
        "npx",
        "openapi-typescript",
        ROOT / "openapi.json",
        "-o",
        "schema.d.ts",
        "--default-non-nullable=false",
    )
    with Service(data_dir=library) as service:
        (tmp_path / "call.ts").write_text(CALL.replace("URL", service.url))
        run("npx", "tsc", "call.ts", "--strict", "--module", "nodenext", "--target", "es2022")
        assert run("node", "call.js").split() == ids(search(service.http, "a cat", k=1)) != []
