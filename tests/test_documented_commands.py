"""What the docs tell a user to type must exist."""

import re
from pathlib import Path

import click
import pytest

from cli import main

ROOT = Path(__file__).parents[1]


def flags(command):
    return {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_every_command_and_flag_on_a_page_exists(page):
    typed = re.findall(r"(?:`|^\$ |^)metercast (?:-p \S+ )?([a-z][^`#\n]*)", code_in(page), re.MULTILINE)
    for line in typed:
        command, words = main, re.sub(r"'.*'|\".*\"", "", line).split()
        while isinstance(command, click.Group) and words and re.fullmatch("[a-z][a-z-]*", words[0]):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", " ".join(words))) <= {"--help", *flags(command)}, line


def code_in(page):
    return "\n".join(re.findall(r"```(?:sh|console)\n.*?```|`[^`\n]+`", page.read_text("utf-8"), re.DOTALL))
