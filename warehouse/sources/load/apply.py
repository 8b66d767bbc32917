"""Carries out a load's plan: reads the files into history, then updates the raw tables."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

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
from warehouse.sources.load.reread import drop_half_written, drop_misread, is_misplaced, place_again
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
        self.con = con
        self.project = project
        self.failures = failures
        self.is_routine = True
        self.loaded: list[tuple[str, Archived]] = []
        self.notices: list[str] = []
        self.mistakes: list[str] = []

    def apply(self, plan: Plan) -> None:
        con = self.con
        failed = len(self.failures)
        self.is_routine = not plan.settings_changed
        run(con, "changes/start")
        works = [work.without(self.failures) for work in plan.works]
        for work in works:
            self._apply_work(work, plan.settings_changed)
            # A stand-in forecast is issued one horizon ahead.
            if plan.settings_changed and getattr(work.source.spec, "stand_in_for_forecast", False):
                self._touch_all(work)
        if len(self.failures) > failed:
            raise _Undone
        for kind in ("calendar", "tables") if plan.settings_changed else ():
            run(con, "changes/add_kind", kind)
        is_routine = self.is_routine and not any(file.has_new_series for _, file in self.loaded)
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
            rejects = archived.rejects
            rejected = rejects.frame()["line"].n_unique()
            if rejected or archived.cancelled or at < _SHOWN_FILES or len(self.loaded) == _SHOWN_FILES + 1:
                outcome = count(archived.added, f"new {_NOUNS[kind]}")
                if archived.cancelled:
                    outcome += f", {count(archived.cancelled, 'row')} cancelled"
                if rejected:
                    outcome += f", {count(rejected, 'row')} set aside in loads.rejected"
                say(f"Loaded {rejects.name}{label}: {outcome}.")
                for line in rejects.report():
                    say(f"  {line}.")
            self.notices += rejects.notices
        if len(self.loaded) > _SHOWN_FILES + 1:
            total = sum(archived.added for _, archived in self.loaded)
            say(f"Loaded {count(len(self.loaded), 'file')} in all: {count(total, 'new value')}.")
        for notice in dict.fromkeys(self.notices):
            say(notice)

    def _apply_work(self, work: SourcePlan, settings_changed: bool) -> None:
        con = self.con
        spec = work.source.spec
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
        if work.is_reread or (settings_changed and work.known and is_misplaced(con, work)):
            self.notices.append(place_again(con, work))
            self._touch_all(work)
        with ThreadPoolExecutor(FILES_AHEAD) as threads:
            self._archive(work, ReadAhead(threads, self.project, work))
        if work.left_out:
            self._withdraw_replaced(work)

    def _withdraw_replaced(self, work: SourcePlan) -> None:
        """Of the files that a new path leaves out, withdraws those that were named by mistake."""
        left_out = [file.file_id for file in work.left_out]
        named = {file.file_id: file for file in work.known if file.file_id not in left_out}
        named = {key: file for key, file in named.items() if not file.is_withdrawn}
        new = [pending.file.file_id for pending in work.to_load if pending.file.file_id not in named]
        replaced = {file_id for (file_id,) in run(self.con, "ledger/replaced", left_out, [*named, *new], new)}
        # A copy has no records of its own, and stands on those of its original.
        copied = {file.digest for file in (*named.values(), *work.restated)}
        gone = [file for file in work.left_out if file.file_id in replaced and file.digest not in copied]
        save_files(self.con, [replace(file, is_withdrawn=True) for file in gone])
        kept = [file for file in work.left_out if file not in gone]
        for some, outcome in (
            (gone, "leave the tables, and return if the path is put back"),
            (kept, "are kept. `metercast unload` removes a load"),
        ):
            if some:
                names = some[0].path if len(some) == 1 else f"{some[0].path} and {len(some) - 1:,} more"
                self.notices.append(f"{work.source.spec.path} does not name {names}. Those values {outcome}.")

    def _archive(self, work: SourcePlan, ahead: ReadAhead) -> None:
        """Adds a source's files to history. A grown one is tried in a stack, then alone, and then whole."""
        con = self.con
        project = self.project
        spec = work.source.spec
        grown = grown_files(con, work)
        for pending in work.to_load:
            if drop_half_written(con, project, work.source, pending):
                grown.discard(pending.file.file_id)
                self.is_routine = False
        done: dict[int, Archived] = {}
        own_meters = one_meter_each(spec, work.to_load) if grown else []
        stackable = [pending for pending in own_meters if pending.file.file_id in grown]
        for stack in stacks(project, spec, stackable):
            done |= archive_appended(con, project, work.source, stack)
        for pending in progress_bar(work.to_load, f"Loading {spec.path}"):
            with self._noting_failure(pending):
                file_id = pending.file.file_id
                if file_id in grown and file_id not in done:
                    done |= archive_appended(con, project, work.source, alone(project, pending))
                archived = done.get(file_id) or archive_file(con, project, work, pending, ahead)
                if archived and (archived.added or archived.cancelled or not work.is_reread):
                    self.loaded.append((spec.kind, archived))

    @contextmanager
    def _noting_failure(self, pending: FileToLoad) -> Iterator[None]:
        try:
            yield
        except MetercastError as error:
            self.failures.setdefault(pending.file.file_id, str(error))

    def _touch_all(self, work: SourcePlan) -> None:
        run(self.con, "changes/add_sources", work.source.spec.kind, work.source.source_id)
