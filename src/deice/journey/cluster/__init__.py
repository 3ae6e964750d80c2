"""Run tests on an existing Dask cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from deice.model import BadInput, Progress
from deice.oracles.runner import RUNNER


@contextmanager
def on_cluster(scheduler: str, progress: Progress | None = None) -> Iterator[None]:
    """Within the block, tests run on the workers of the Dask scheduler at this address, which must be trusted.

    `Options.jobs` then defaults to the workers' threads. A test that no worker can run is run here.
    """
    try:
        from deice.journey.cluster.client import Cluster
    except ImportError as error:
        raise BadInput(f"a cluster needs Dask ({error}): pip install 'deice[cluster]'") from error
    with closing(Cluster(scheduler, progress or Progress())) as cluster:
        token = RUNNER.set(cluster)
        try:
            yield
        finally:
            RUNNER.reset(token)
