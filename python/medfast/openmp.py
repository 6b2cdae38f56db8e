"""Loading the core so that its OpenMP threads obey limits and share the processor."""

import os
import threading
from contextlib import suppress
from importlib import import_module

import threadpoolctl

#: How long an idle worker spins before it sleeps, for GCC's OpenMP (turns of a loop, about 0.1 ms)
#: and LLVM's (ms). Their defaults, 5 to 200 ms, would take cores from the process's other threads.
SHORT_WAITS = {"GOMP_SPINCOUNT": "5000", "KMP_BLOCKTIME": "1"}


class CoreController(threadpoolctl.LibController):
    """Carries a limit that the main thread sets to all other threads.

    OpenMP keeps a limit for each thread, so one that Python starts would begin with none. A limit
    that another thread sets stays its own: shared, two of them would undo each other's.
    """

    user_api = "openmp"
    internal_api = "medfast"
    filename_prefixes = ("_core",)
    check_symbols = ("medfast_default_threads",)

    def get_num_threads(self) -> int:
        return int(self.dynlib.medfast_default_threads())

    def set_num_threads(self, num_threads: int) -> None:
        if threading.current_thread() is threading.main_thread():
            self.dynlib.medfast_limit_default_threads(num_threads)

    def get_version(self) -> None:
        return None


def load_core() -> None:
    """Load the core now, since threadpoolctl can limit only a library that is loaded."""
    threadpoolctl.register(CoreController)
    # OpenMP reads the environment once, as it starts. A user's own choice stands.
    chosen = "OMP_WAIT_POLICY" in os.environ
    waits = {} if chosen else {name: SHORT_WAITS[name] for name in SHORT_WAITS.keys() - os.environ}
    os.environ.update(waits)
    try:
        # The first use raises this again, where the command can turn it into a message.
        with suppress(ImportError):
            import_module("medfast._core")
    finally:
        for name in waits:
            del os.environ[name]
