from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from fastolrm.experiments import sweeps


@pytest.fixture
def in_threads(monkeypatch):
    """Spares the start of a process where it is not what is tested."""

    @contextmanager
    def one_thread(workers, n_runs):
        with ThreadPoolExecutor(1) as executor:
            yield executor, 1

    monkeypatch.setattr(sweeps, "local_processes", one_thread)
