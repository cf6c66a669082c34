"""Settings for a process that is Groundwire's alone. A program that calls the Python API keeps its own."""

import atexit
import gc
import io
import sys
import warnings

# The model libraries import these if they can, for features that are never used here. Together they take 7 MB.
_UNUSED_OPTIONAL_MODULES = ("httpx._main", "charset_normalizer")


def own_process() -> None:
    gc.set_threshold(20_000, 20, 20)  # At the default, collecting is a fifth of the time to load the model libraries.
    atexit.register(gc.freeze)  # The last collection frees nothing that the exit does not.
    for name in _UNUSED_OPTIONAL_MODULES:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    warnings.filterwarnings("ignore", "Unable to find acceptable character detection")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            ascii_only = stream.encoding.lower() in ("ascii", "ansi_x3.4-1968", "us-ascii")
            stream.reconfigure(encoding="utf-8" if ascii_only else None, errors="backslashreplace")
