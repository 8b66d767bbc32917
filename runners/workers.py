"""Runs tasks in this process, on one process per core, or on a Dask cluster.

A task gets all that it needs as arguments and gives all that it made as its result, so workers share no disk.
"""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from warehouse.errors import DamagedVersionError, MetercastError
from warehouse.progress import progress_bar

Key = TypeVar("Key")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Failure:
    """What a task gives in place of its result, so that one meter's fault leaves the others be."""

    message: str


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None
    slots: int = 1
    """How many tasks run at once."""
    cores: int = 1

    def run(self, tasks: Mapping[Key, Callable[..., Any]], label: str) -> Iterator[tuple[Key, Any]]:
        """Yields each task's result or `Failure` as it finishes. A task is given its share of the cores."""
        threads = max(1, self.cores // max(1, min(self.slots, len(tasks))))
        if self.executor is None:
            yield from ((key, _attempt(task, threads)) for key, task in progress_bar(tasks.items(), label))
            return
        futures = {self.executor.submit(_attempt, task, threads): key for key, task in tasks.items()}
        try:
            for future in progress_bar(as_completed(list(futures)), label, len(tasks)):
                yield futures.pop(future), future.result()
        except BrokenProcessPool:
            raise MetercastError(
                "A worker was killed, perhaps for lack of memory. Try --workers 1."
            ) from None


@contextmanager
def start_workers(count: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    count = count or cores()
    if scheduler:
        with _cluster(scheduler) as workers:
            yield workers
    elif count == 1:
        yield Workers(cores=cores())
    else:
        from loky.backend import get_context

        # Forking a process that has run OpenMP or Polars can hang, so workers start afresh. Unlike the
        # standard library's, loky's processes do not import the caller's script, which needs no main guard.
        context = get_context("loky")
        watched, held = context.Pipe(duplex=False)
        with held, ProcessPoolExecutor(count, context, _start_worker, (watched,)) as pool:
            try:
                yield Workers(pool, count, cores())
            except BaseException:
                held.close()
                raise


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise MetercastError('--scheduler needs Dask. Install metercast with its "cluster" extra.') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MetercastError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        threads = client.nthreads()
        if max(threads.values(), default=1) > 1:
            raise MetercastError(
                "Estimators seed process-wide generators, so each Dask worker must run one task at a time. "
                "Start workers with `--nthreads 1`, and `--nworkers` set to the number of cores."
            )
        slots = max(1, len(threads))
        # With as many cores as slots and more tasks than that, each task keeps to one thread.
        yield Workers(client.get_executor(pure=False), slots, 1)


def _attempt(task: Callable[..., Any], threads: int) -> Any:
    try:
        return task(threads=threads)
    except DamagedVersionError as error:
        return Failure(str(error))
    except MetercastError:
        raise
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def _start_worker(watched: Connection) -> None:
    def exit_when_closed() -> None:
        # The other end closes when the job fails, or when its process dies in any way.
        with suppress(EOFError, OSError):
            watched.recv()
        os._exit(1)

    os.environ["POLARS_MAX_THREADS"] = "1"
    threading.Thread(target=exit_when_closed, daemon=True).start()
