"""What train, forecast and run share: they go one at a time, and each leaves its rows in `runs`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from runners.registry.version import new_id
from warehouse.config.project import Project
from warehouse.errors import MetercastError
from warehouse.lock import job_lock
from warehouse.progress import count, say, warn
from warehouse.records import JobEvent
from warehouse.session import Session, kept_open


@dataclass(frozen=True)
class JobResult:
    issued: int
    """How many meters got a new forecast."""
    events: list[JobEvent]
    """What happened along the way. A status is 'failed', 'drift', 'promoted', 'kept', 'unpinned' or
    'warning'."""

    @property
    def failures(self) -> list[JobEvent]:
        """The files and meters that failed while the rest went on."""
        return [event for event in self.events if event.status == "failed"]


@dataclass
class Job:
    project: Project
    command: str
    as_of: datetime | None = None
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    events: list[JobEvent] = field(default_factory=list)
    job_id: str = field(default_factory=new_id)

    def note(self, meter_id: str | None, status: str, message: str, origin: datetime | None = None) -> None:
        report = warn if status in ("failed", "drift", "unpinned", "warning") else say
        report(f"{meter_id}: {message}" if meter_id else message)
        self.events.append(JobEvent(meter_id, status, message, origin))

    def fail(self, meter_id: str | None, message: str) -> None:
        self.note(meter_id, "failed", message)

    def record(self, session: Session, error: str | None = None) -> None:
        """Writes the job's rows in `runs`, in place of any that it wrote before."""
        failures = sum(event.status == "failed" for event in self.events)
        status = "failed" if error else "partial" if failures else "ok"
        summary = JobEvent(None, status, error or (count(failures, "failure") if failures else ""))
        session.forecasts.record_job(
            self.job_id, self.command, self.started_at, self.as_of, summary, *self.events
        )


@contextmanager
def running(project: Project, command: str, as_of: datetime | None = None) -> Iterator[Job]:
    """Holds the project's lock for a job, and records the job if it ends in an error.

    The job's own `project` keeps the warehouse open between its steps.
    """
    with job_lock(project.state, command):
        job = Job(project, command, as_of)
        try:
            with kept_open(project) as job.project:
                yield job
        except (MetercastError, OSError) as error:
            # The first error is the one to report, even if it also keeps the record from being written.
            with suppress(Exception), Session.writing(project, catch_up=False) as session:
                job.record(session, str(error))
            raise
