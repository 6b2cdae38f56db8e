"""Holding the libraries' thread pools to what a study has given each task."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_settings = ExitStack()
_n_users = 0


@cache
def _pools(user_api: str) -> ThreadpoolController:
    # A controller sees only the libraries that are loaded.
    import scipy.linalg  # noqa: F401
    import sklearn  # noqa: F401

    from medfast import _core  # noqa: F401

    return ThreadpoolController().select(user_api=user_api)


@contextmanager
def thread_limit(n_threads: int) -> Iterator[None]:
    """Let this thread's native calls use so many threads.

    BLAS is held to one, since its sums depend on the count. Warnings are silenced, since a setting
    that converges badly simply scores badly.

    Those two switches are the whole process's, so the first thread in sets them and the last one
    out puts them back.
    """
    global _n_users
    with _lock:
        if _n_users == 0:
            _settings.enter_context(_pools("blas").limit(limits=1))
            # scikit-learn resets the filters for moments, so what slips through is recorded.
            _settings.enter_context(warnings.catch_warnings(record=True, action="ignore"))
        _n_users += 1
    try:
        with _pools("openmp").limit(limits=n_threads):
            yield
    finally:
        with _lock:
            _n_users -= 1
            if _n_users == 0:
                _settings.close()
