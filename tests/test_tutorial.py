"""Follows docs/tutorial.md: writes each file that it shows, and runs each command."""

import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from cli import main

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_every_step_of_the_tutorial_does_what_the_page_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = re.findall(
        r"(?:Save this as `(\S+)`:\s+```\w+|```console)\n(.*?)```", PAGE.read_text(), re.DOTALL
    )
    ran = []
    assert len(steps) == PAGE.read_text().count("```") / 2
    for path, block in steps:
        if path:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(block)
            continue
        for step in block.split("$ ")[1:]:
            command, *shown = step.splitlines()
            program, *args = shlex.split(command)
            if program == "cd":
                monkeypatch.chdir(args[0])
                continue
            result = CliRunner().invoke(main, args, catch_exceptions=False)
            assert result.exit_code == any(line.startswith("Error") for line in shown), result.output
            for part in (part.strip() for line in shown for part in line.split("...")):
                assert " ".join(part.split()) in " ".join(result.output.split()), command
            ran.append(args[0])
    assert {"add", "build", "compare", "diff", "docs", "history", "rollback"} <= set(ran)
    assert Path("published", "monthly_purchases.parquet").exists()
