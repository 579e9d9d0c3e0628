"""A command says when it is compiling. Each case needs a process and a cache of its own."""

from tests.backends.test_processes import start

# Two versions of a kernel that compiles in an instant stand in for a solve's.
COMMAND = """
import numpy as np
from fastolrm import cli
from fastolrm.backends import get_backend
from fastolrm.backends.shared.searching import first_above
kernel = get_backend().bind(first_above)
cli.cli.main = lambda *arguments, **options: print(kernel(np.arange(5), 2), kernel(np.arange(5.0), 2.0))
cli.main([])
"""


def standard_error(code, cache):
    printed, said = start(code, NUMBA_CACHE_DIR=str(cache)).communicate(timeout=600)
    assert printed == "3 3\n"
    return said


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    first, second = (standard_error(COMMAND, tmp_path) for _ in range(2))
    assert first == "fastolrm: compiling kernels, which can take a minute; later runs will reuse them\n" and not second


def test_without_a_folder_for_kernels_it_says_how_to_keep_them(tmp_path):
    no_folder = "from numba.core import caching; caching.CacheImpl._locator_classes = []"
    assert "set NUMBA_CACHE_DIR" in standard_error(no_folder + COMMAND, tmp_path)
