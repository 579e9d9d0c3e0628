"""Compiled kernels on disk.

This builds on classes that are private to numba. Whatever goes wrong with them, or with a file, the kernel is
compiled afresh.
"""

import hashlib
import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

from fastolrm.backends.sources import IMPORTED_SOURCES, source_digest

CHECKSUM_BYTES = 4
LOG = logging.getLogger("fastolrm.compiling")


def keep_on_disk(dispatcher: Any) -> None:
    """Make a numba dispatcher save what it compiles, and load it in later processes."""
    with suppress(Exception):  # no folder is writable, or numba has changed
        dispatcher._cache = _FailureIsAMiss(dispatcher._cache)  # an empty one, which stays if the rest fails
        from numba.core.caching import FunctionCache

        cache: Any = FunctionCache(dispatcher.py_func)
        # Reading the attribute first shows that numba still has it. Otherwise its own index would stay in use.
        cache._cache_file = _KernelFiles(cache._cache_file, Path(cache.cache_path), cache._impl.filename_base)
        dispatcher._cache = _FailureIsAMiss(cache)


class _FailureIsAMiss:
    """Passes each of a dispatcher's calls on to a cache, and answers None if the call fails. It logs each miss."""

    def __init__(self, cache: Any) -> None:
        self._cache, self.cache_path = cache, cache.cache_path

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def attempt(*arguments: Any, **options: Any) -> Any:
            answer = None
            with suppress(Exception):
                answer = getattr(self._cache, name)(*arguments, **options)
            if name == "load_overload" and answer is None:
                later = "later runs will reuse them" if self.cache_path else "set NUMBA_CACHE_DIR to keep them"
                LOG.info("compiling kernels, which can take a minute; %s", later)
            return answer

        return attempt


class _KernelFiles:
    """One file per compiled version, named by all that it depends on and headed by a checksum.

    numba's own index misses edits to a helper in another file, and processes that start together can race on it.
    """

    def __init__(self, numba_files: Any, folder: Path, stem: str) -> None:
        self._serialised, self._open_atomically = numba_files._dump, numba_files._open_for_write
        self._folder, self._stem = folder, stem
        self._release = _short_digest(IMPORTED_SOURCES, numba.__version__)

    def _path(self, key: Any) -> Path:
        variant = _short_digest(key, vars(numba.config)["BOUNDSCHECK"])
        return self._folder / f"{self._stem}.{self._release}.{variant}.nbc"

    def load(self, key: Any) -> Any:
        path = self._path(key)
        stored = path.read_bytes()
        checksum, payload = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        # Damaged machine code unpickles without complaint, and then crashes the process.
        return pickle.loads(payload) if checksum == _checksum(path, payload) else None

    def save(self, key: Any, kernel: Any) -> None:
        if source_digest() != IMPORTED_SOURCES:  # after an upgrade or an edit, this process may mix old and new code
            return
        path, payload = self._path(key), self._serialised(kernel)
        with self._open_atomically(str(path)) as file:
            file.write(_checksum(path, payload) + payload)
        for other in self._folder.glob(f"{self._stem.split('-')[0]}-*.nbc"):
            if self._release not in other.name:
                other.unlink()


def _short_digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the name too, so that one kernel's file cannot pass for another's."""
    return zlib.crc32(payload, zlib.crc32(path.name.encode())).to_bytes(CHECKSUM_BYTES)
