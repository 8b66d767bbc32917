import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from runners.ensemble.bands import Band
from runners.ensemble.blending import Blend
from runners.frames import read_panel
from runners.members import Member
from runners.models.base import Forecast
from runners.models.parts.importances import LOAD_HISTORY
from runners.models.previous_day import PreviousDay
from runners.panel import matrix
from runners.registry.version import load_version
from runners.studies.explain import attribute
from tests.projects import START, series
from tests.results.estate import DAYS, HOUR, SCRIPT
from tests.running import metercast, query
from warehouse.config.project import read_project
from warehouse.session import Session


@dataclass(kw_only=True)
class Formula(PreviousDay):
    """Each hour: 100, and 2 per degree, less 30 on a holiday, and the newest load."""

    def predict(self, panel, origins):
        degrees = matrix(panel.by_origin.select("temperature_now"), origins)[0]
        holiday = matrix(panel.by_ts.select("is_holiday"), panel.step_rows(origins))[0][..., 0]
        kwh = 100 + 2 * degrees - 30 * holiday + panel.column("kwh")[origins - 1, None]
        return Forecast(kwh, kwh, kwh)


def test_a_known_formula_is_taken_apart_exactly(trained):
    project, may_day = read_project(trained), datetime(2024, 4, 30, 22, tzinfo=UTC)
    run = load_version(project, query(trained, "select run_id from meters")[0]["run_id"])
    with Session.reading(project, may_day) as session:
        panel = read_panel(session, run.features, ["office"])
    member = Member(f"{__name__}:Formula", {}, pooled=True, context_days=1, costly=False)
    blend = Blend({member.name: 1.0}, Band.neutral(24))
    run = replace(run, members={**run.members, member.name: member}, blends={"office": blend})

    found = attribute(run, panel, batch=100)

    # Local midnight on the six Wednesdays before, the oldest two of which are in winter time.
    earlier = [may_day - timedelta(weeks=n) + HOUR * (n > 4) for n in range(1, 7)]
    assert list(found.compared_with) == earlier
    degrees = {
        row["at"]: row["value"]
        for row in query(trained, "select epoch(known_at) as at, value from raw.weather")
    }
    loads = series(DAYS, level=50, seed=50)
    expected = {
        "is_holiday": -30 * 24,
        "temperature_now": 48
        * (degrees[may_day.timestamp()] - np.mean([degrees[t.timestamp()] for t in earlier])),
        LOAD_HISTORY: 24 * (loads[may_day - HOUR] - np.mean([loads[t - HOUR] for t in earlier])),
    }
    effects = dict(found.effects.select("feature", "kwh").rows())
    assert effects == pytest.approx(dict.fromkeys(effects, 0) | expected, abs=2)
    assert found.effects.row(0) == ("is_holiday", pytest.approx(-720, abs=2), 1, 0)


def test_the_effects_lead_from_the_usual_forecast_to_the_one_that_was_issued(trained):
    result = metercast(trained, "explain", SCRIPT, "--format", "json")
    issued = query(
        trained, "select sum(expected_kwh) as kwh from latest_forecasts where meter_id like '</%'"
    )[0]["kwh"]
    moved = sum(row["kwh"] for row in json.loads(result.stdout))
    assert f"{SCRIPT}: {issued:,.1f} kWh in the 24 hours from Fri 2024-05-10 02:00 CEST" in result.stderr
    assert f"{moved:+,.1f} kWh against the usual {issued - moved:,.1f}" in result.stderr


def test_a_new_meter_is_compared_with_its_earlier_days(trained):
    result = metercast(
        trained, "explain", "office", "--as-of", (START + timedelta(days=3, hours=5)).isoformat()
    )
    assert "3 like days" in result.stdout


@pytest.mark.parametrize(
    ("args", "status", "advice"),
    [
        (["ofice"], 2, "Did you mean office?"),
        (["office", "--as-of", "2024-03-01T12:00"], 1, "too few readings"),
    ],
)
def test_what_cannot_be_explained_gets_a_clear_error(trained, args, status, advice):
    assert advice in metercast(trained, "explain", *args, status=status).stderr
