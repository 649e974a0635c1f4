"""Runs the examples on a page of the docs, as a reader would: in order, and in one folder."""

import io
import json
import os
import re
import shlex
import subprocess
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from click.testing import CliRunner

from crosslens.cli import main
from tests.support.processes import Command, Service


def blocks(page):
    """Return the language and the text of each block of code."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


def examples(page):
    """Yield the language and the text of each shell command, Python program and JSON body."""
    for language, text in blocks(page):
        if language == "sh":
            lines = re.sub(r"\\\n *", "", text).splitlines()
            yield from (("sh", re.sub(r" +# .*", "", line)) for line in lines if line)
        elif language == "python" or (language == "json" and text.count("\n") == 1):
            yield language, text.strip()


def fields(value, path=""):
    """Return the path and the type of every value in a JSON document, but for its nulls."""
    if isinstance(value, dict):
        return {field for key, inner in value.items() for field in fields(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {f"{path}[]"}.union(*(fields(inner, f"{path}[]") for inner in value))
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return set() if value is None else {f"{path}: {kind}"}


class Reader(ExitStack):
    """Types examples in the current folder. Servers that they start run until it is closed."""

    def __init__(self, replacements):
        super().__init__()
        self.replacements, self.settings, self.service = replacements, {}, None

    def run(self, language, text):
        """Return the example's output, and the facts about it that a program could rely on."""
        for documented, here in self.replacements.items():
            text = text.replace(documented, here)
        before = set(os.listdir())
        if language == "python":
            with redirect_stdout(io.StringIO()) as printed:
                exec(text.replace("http://127.0.0.1:8000", self._server().url), {})
            output, facts = printed.getvalue(), set()
        elif language == "json":
            body = json.loads(text)
            is_filter = not body.keys() & {"terms", "sort"}
            command = "curl localhost:8000/v1/search --json "
            output, facts = self._curl(
                command + shlex.quote(json.dumps({"filter": body} if is_filter else body))
            )
        else:
            output, facts = self._curl(text) if text.startswith("curl ") else self._command(text)
        facts |= {f"makes {name}" for name in set(os.listdir()) - before}
        return output, facts | ({"prints"} if output else set())

    def _server(self):
        if self.service is None:
            self._command("crosslens serve")
        return self.service

    def _curl(self, command):
        command = command.replace("localhost:8000", self._server().url)
        options = ["--silent", "--noproxy", "*", "--write-out", "\n%{http_code}"]
        answer = subprocess.check_output([*shlex.split(command), *options], text=True)
        body, _, status = answer.rpartition("\n")
        return body, {f"status {status}", *fields(json.loads(body))}

    def _command(self, command):
        command, _, input_file = command.partition(" < ")
        program, *arguments = shlex.split(command)
        if program == "export":
            pairs = (argument.removeprefix("CROSSLENS_").split("=", 1) for argument in arguments)
            self.settings |= dict(pairs)
        elif arguments[0] == "serve":
            self.service = self.enter_context(Service(*arguments[1:], **self.settings))
            if arguments[1:] and not arguments[1].startswith("-"):
                self.service.wait_for_folder()
        elif arguments[0] == "worker":
            self.enter_context(Command(*arguments, **self.settings))
        else:
            assert program == "crosslens", f"This example is not understood: {command}"
            result = CliRunner().invoke(
                main,
                arguments,
                input=input_file and Path(input_file).read_text(),
                env={f"CROSSLENS_{name}": value for name, value in self.settings.items()},
                catch_exceptions=False,
            )
            header = result.stdout.partition("\n")[0].split("\t") if "--tsv" in arguments else []
            facts = {f"column {number}: {name}" for number, name in enumerate(header)}
            return result.stdout, {f"status {result.exit_code}", *facts}
        return "", set()
