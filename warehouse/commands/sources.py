"""Commands that bring files into a project."""

import click

COMMANDS: list[click.Command] = []
