"""Refuses an option that would do nothing beside the others."""

from collections.abc import Iterable

import click
from click.core import ParameterSource


def refuse_options(reason: str, flags: Iterable[str]) -> None:
    """Refuse the first of these flags that was typed. A variable is also for other commands."""
    context, refused = click.get_current_context(), set(flags)
    for parameter in context.command.params:
        is_typed = context.get_parameter_source(parameter.name or "") is ParameterSource.COMMANDLINE
        if is_typed and refused.intersection(parameter.opts):
            names = "/".join([parameter.opts[0], *parameter.secondary_opts])
            raise click.UsageError(f"{names} does nothing {reason}. Leave it out.")
