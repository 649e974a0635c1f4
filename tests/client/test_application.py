"""Follows the guide for applications, as its reader would."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, redirect_stdout
from html import unescape
from pathlib import Path

import httpx
import pytest

from tests.support.api import cli
from tests.support.examples import blocks, fields
from tests.support.photos import photo
from tests.support.processes import Service

pytestmark = pytest.mark.tiny

GUIDE = Path(__file__).parents[2] / "docs/guides/application.md"


class Shell(ExitStack):
    """Runs the few forms of command that the guide has, with `crosslens` in this process."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.export, self.service = monkeypatch.setenv, None

    def run(self, command):
        if assigned := re.fullmatch(r"export (\w+)=(?:\$\((.*)\)|(.*))", command):
            name, inner, value = assigned.groups()
            value = (
                self.run(inner)
                if inner
                else value.replace("http://127.0.0.1:8000", self.service.url)
            )
            return self.export(name, value.strip()) or ""
        if served := re.fullmatch(r"CROSSLENS_(\w+)=(\S+) crosslens serve &", command):
            settings = {served[1]: served[2], "data_dir": os.environ["CROSSLENS_DATA_DIR"]}
            self.service = self.enter_context(Service(**settings))
            return ""
        if command.startswith("curl "):
            strict = f"{command} --silent --fail-with-body --noproxy '*'"
            return subprocess.check_output(["sh", "-c", strict], text=True)
        program, *arguments = shlex.split(command)
        assert program == "crosslens", command
        return cli(*arguments).stdout


def test_every_command_of_the_guide_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CROSSLENS_DATA_DIR", str(tmp_path / "data"))
    # The SDK hands its server only a few variables, and this checkout's path isn't one of them.
    Path("crosslens").write_text(
        f"#!/bin/sh\nPYTHONPATH={shlex.quote(os.pathsep.join(sys.path))} "
        f'exec {shlex.quote(sys.executable)} -m crosslens "$@"\n'
    )
    Path("crosslens").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    Path("cup.jpg").write_bytes(photo("coffee"))
    Path("bike.jpg").write_bytes(photo("motorcycle"))
    outputs, thumbnails = [], []
    with Shell(monkeypatch) as shell:
        for language, text in blocks(GUIDE.read_text("utf-8")):
            if language == "sh":
                outputs += map(shell.run, re.split(r"\n(?! )", text.strip()))
            elif language == "json":
                assert fields(json.loads(text)) <= fields(json.loads(outputs[-1]))
                assert "cost" not in outputs[-1]
            else:
                with redirect_stdout(io.StringIO()) as printed:
                    exec(text, {})
                outputs.append(printed.getvalue())
                for address in re.findall(r'<img src="(.*?)"', outputs[-1]):
                    headers = {"Referer": "https://shop.example/", "Sec-Fetch-Site": "cross-site"}
                    thumbnails.append(
                        httpx.get(unescape(address), headers=headers, trust_env=False)
                    )
        print(*outputs, sep="\n")
        reader = {"Authorization": f"Bearer {os.environ['READ_KEY']}"}
        assert shell.service.http.get("/v1/images", headers=reader).is_client_error
    assert len({thumbnail.content for thumbnail in thumbnails}) == 2
    for thumbnail in thumbnails:
        assert thumbnail.headers["content-type"] == "image/jpeg"
        assert thumbnail.headers["cross-origin-resource-policy"] == "cross-origin"
    *_, reranked_text, of_agent, _ = outputs
    assert reranked_text.startswith("A ")
    assert json.loads(of_agent)["hits"][0]["id"] in ("sku-1", "sku-2")
