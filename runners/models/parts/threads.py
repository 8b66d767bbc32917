"""Lets an estimator use the threads that its task was given, a whole piece of work to each."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


def thread_limit() -> int:
    """How many threads the running task may use, which is what NumPy's BLAS has been limited to."""
    blas = ThreadpoolController().select(user_api="blas")
    return min((library["num_threads"] for library in blas.info()), default=1)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Limits torch's threads for the block, if it is imported. The process may be a user's notebook."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(count)
        yield


@contextmanager
def thread_pool(initializer: Callable[[], None] | None = None) -> Iterator[ThreadPoolExecutor]:
    """Gives that many threads, and meanwhile keeps each matrix product to one. Small ones share out badly."""
    pool = ThreadPoolExecutor(thread_limit(), initializer=initializer)
    with ThreadpoolController().limit(limits=1, user_api="blas"), pool:
        yield pool
