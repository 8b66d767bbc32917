"""Runs the command line in this process."""

import json

from click.testing import CliRunner

from cli import main


def metercast(folder, *args, status=0, input=None):
    result = CliRunner().invoke(
        main, ["-p", str(folder), *map(str, args)], catch_exceptions=False, input=input
    )
    assert result.exit_code == status, result.output
    return result


def query(folder, sql):
    return json.loads(metercast(folder, "query", sql, "--format", "json").stdout)
