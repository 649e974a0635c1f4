"""`crosslens mcp`."""

from typing import Any

import click

from crosslens.cli.connection import connect, connection_options
from crosslens_errors import require_extra


@click.command()
@connection_options
def mcp(**flags: Any) -> None:
    """Give an agent read-only search tools, by MCP on standard input and output."""
    require_extra("mcp", "mcp", "`crosslens mcp`")
    from crosslens.cli.mcp_tools import create_server

    with connect(flags) as connection:
        create_server(connection).run("stdio")
