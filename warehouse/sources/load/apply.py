"""Carries out a load's plan: reads the files into history, then updates the raw tables."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from warehouse.config.project import Project
from warehouse.database import Connection, transaction
from warehouse.errors import MetercastError
from warehouse.progress import count, progress_bar, say
from warehouse.sources.load.appended import archive_appended, grown_files
from warehouse.sources.load.archive import Archived, archive_file
from warehouse.sources.load.excerpts import alone, one_meter_each, stacks
from warehouse.sources.load.ledger import save_files, save_source
from warehouse.sources.load.plan import FileToLoad, Plan, SourcePlan
from warehouse.sources.load.read_ahead import FILES_AHEAD, ReadAhead
from warehouse.sources.load.refresh import refresh_raw
from warehouse.sources.load.reread import drop_misread, place_again
from warehouse.sources.load.statements import run

_NOUNS = {"meters": "reading", "weather": "weather value", "calendar": "calendar value", "tables": "value"}
_SHOWN_FILES = 8


class _Undone(Exception):
    """Rolls back a pass in which some file failed."""


def apply_plan(con: Connection, project: Project, plan: Plan, *, keep_going: bool) -> list[str]:
    """Loads the plan's files, and returns the failures.

    If a file fails, the whole attempt is undone. With `keep_going` it is then made again without that file.
    """
    failures: dict[int, str] = {}
    while True:
        attempt = _Attempt(con, project, failures)
        with suppress(_Undone):
            with transaction(con):
                attempt.apply(plan)
                if attempt.mistakes and not keep_going:
                    raise _Undone
            attempt.report()
            keep_going = False
        if not keep_going:
            return [*failures.values(), *attempt.mistakes]


class _Attempt:
    """One attempt at a load, inside one transaction."""

    def __init__(self, con: Connection, project: Project, failures: dict[int, str]) -> None:
        self.con, self.project, self.failures = con, project, failures
        self.loaded: list[tuple[str, Archived]] = []
        self.notices: list[str] = []
        self.mistakes: list[str] = []

    def apply(self, plan: Plan) -> None:
        con, failed = self.con, len(self.failures)
        run(con, "changes/start")
        works = [work.without(self.failures) for work in plan.works]
        for work in works:
            self._apply_work(work)
            # A stand-in forecast is issued one horizon ahead.
            if plan.settings_changed and getattr(work.source.spec, "stand_in_for_forecast", False):
                self._touch_all(work)
        if len(self.failures) > failed:
            raise _Undone
        for kind in ("calendar", "tables") if plan.settings_changed else ():
            run(con, "changes/add_kind", kind)
        is_routine = not (plan.settings_changed or any(file.has_new_series for _, file in self.loaded))
        sources = [work.source for work in works if work.source.is_active]
        notices, self.mistakes = refresh_raw(con, self.project, sources, is_routine=is_routine)
        self.notices += notices
        if plan.settings_changed or self.mistakes:
            # With no fingerprint, the next load meets the mistakes again, and reports them again.
            run(con, "ledger/forget_applied")
            if not self.mistakes:
                run(con, "ledger/add_applied", plan.fingerprint)

    def report(self) -> None:
        label = " (simulated)" if self.project.settings.simulated else ""
        for at, (kind, archived) in enumerate(self.loaded):
            rejects, rejected = archived.rejects, archived.rejects.frame()["line"].n_unique()
            if rejected or at < _SHOWN_FILES or len(self.loaded) == _SHOWN_FILES + 1:
                aside = f", {count(rejected, 'row')} set aside in loads.rejected" if rejected else ""
                say(f"Loaded {rejects.name}{label}: {count(archived.added, 'new ' + _NOUNS[kind])}{aside}.")
                for line in rejects.report():
                    say(f"  {line}.")
            self.notices += rejects.notices
        if len(self.loaded) > _SHOWN_FILES + 1:
            total = sum(archived.added for _, archived in self.loaded)
            say(f"Loaded {count(len(self.loaded), 'file')} in all: {count(total, 'new value')}.")
        for notice in dict.fromkeys(self.notices):
            say(notice)

    def _apply_work(self, work: SourcePlan) -> None:
        con, spec = self.con, work.source.spec
        if work.source != work.before:
            save_source(con, work.source)
            self._touch_all(work)
        if not work.source.is_active:
            self.notices.append(
                f"{spec.path} has left metercast.toml. Its history returns if it is put back."
            )
        save_files(con, work.restated)
        if work.is_reread:
            for pending in (pending for pending in work.to_load if pending.before):
                with self._noting_failure(pending):
                    drop_misread(con, self.project, work, pending.file)
            self.notices.append(place_again(con, work))
            self._touch_all(work)
        with ThreadPoolExecutor(FILES_AHEAD) as threads:
            self._archive(work, ReadAhead(threads, self.project, work))

    def _archive(self, work: SourcePlan, ahead: ReadAhead) -> None:
        """Adds a source's files to history. A grown one is tried in a stack, then alone, and then whole."""
        con, project, spec = self.con, self.project, work.source.spec
        grown, done = grown_files(con, work), dict[int, Archived]()
        own_meters = one_meter_each(spec, work.to_load) if grown else []
        stackable = [pending for pending in own_meters if pending.file.file_id in grown]
        for stack in stacks(project, spec, stackable):
            done |= archive_appended(con, project, work.source, stack)
        for pending in progress_bar(work.to_load, f"Loading {spec.path}"):
            with self._noting_failure(pending):
                if (file_id := pending.file.file_id) in grown and file_id not in done:
                    done |= archive_appended(con, project, work.source, alone(project, pending))
                archived = done.get(file_id) or archive_file(con, project, work, pending, ahead)
                if archived and (archived.added or not work.is_reread):
                    self.loaded.append((spec.kind, archived))

    @contextmanager
    def _noting_failure(self, pending: FileToLoad) -> Iterator[None]:
        try:
            yield
        except MetercastError as error:
            self.failures.setdefault(pending.file.file_id, str(error))

    def _touch_all(self, work: SourcePlan) -> None:
        run(self.con, "changes/add_sources", work.source.spec.kind, work.source.source_id)
