"""Splits work into batches, and keeps a second core busy while a loop works through them."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Batch = TypeVar("Batch")


def batched(items: Any, size: int) -> list[Any]:
    """Cuts a list or an array into consecutive slices of `size`. The last may be shorter."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def prefetch(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Yields the batches, each made on another thread while the caller works on the one before it."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


@contextmanager
def in_background() -> Iterator[Callable[[Callable[[], None]], None]]:
    """Gives a function that starts some work on another thread, once the work before it has ended.

    Work that fails raises its error at the next start, or on leaving the block.
    """
    with ThreadPoolExecutor(1) as thread:
        last = thread.submit(lambda: None)

        def start(work: Callable[[], None]) -> None:
            nonlocal last
            last.result()
            last = thread.submit(work)

        yield start
        last.result()
