"""Running many trials, on this machine's cores or on a Dask cluster, through joblib."""

import signal
import warnings
from collections.abc import Generator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from typing import TYPE_CHECKING

import joblib

from dqnlab.agent.tf1 import own_the_process
from dqnlab.archive import Data
from dqnlab.errors import InputError
from dqnlab.signals import CTRL_C
from dqnlab.studies.trial import Key, Trial

if TYPE_CHECKING:
    from distributed import Client


def sweep(
    trials: dict[Key, Trial], jobs: int, cluster: str | None, explain: bool = False
) -> Generator[tuple[Key, Data | Exception]]:
    """Each trial's key and its result, or what it raised, in the order that they finish."""
    waiting = list(trials.items())
    if explain and waiting:
        yield _attempt(*waiting.pop(0), explain=True)
    with ExitStack() as stack:
        if cluster:
            stack.enter_context(_connect(cluster))
            stack.enter_context(joblib.parallel_config(backend="dask", wait_for_workers_timeout=30))
        else:
            stack.enter_context(joblib.parallel_config(backend="loky", initializer=_start_worker))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="joblib")  # it remarks on an interrupted sweep
        parallel = joblib.Parallel(
            -1 if cluster else jobs,
            return_as="generator_unordered",
            batch_size=1,
            # Ctrl-C trips loky if more trials are waiting than its own queue holds.
            pre_dispatch="all" if cluster else "2*n_jobs",
        )
        results = parallel(joblib.delayed(_attempt)(*item) for item in waiting)
        stack.callback(results.close)
        try:
            yield from results
        except BrokenExecutor:
            raise InputError(
                "A worker process died, perhaps for want of memory. Try fewer --jobs."
            ) from None
        except TimeoutError:
            raise InputError(
                f"The cluster at {cluster} has no workers. Start `dask worker`."
            ) from None


def _attempt(key: Key, trial: Trial, explain: bool = False) -> tuple[Key, Data | Exception]:
    try:
        return key, trial.run(explain)
    except Exception as error:  # one bad seed must not cost the others
        return key, RuntimeError(f"{type(error).__name__}: {error}")


def _start_worker() -> None:
    """The terminal sends Ctrl-C to every worker, but it is the parent that ends them."""
    for number in CTRL_C:
        signal.signal(number, signal.SIG_IGN)
    own_the_process()


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--cluster needs Dask. In the checkout: pip install ".[cluster]"'
        ) from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
