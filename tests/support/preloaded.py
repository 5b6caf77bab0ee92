"""All that the forks of `tests.support.forks` find imported."""

import gc
import os
from contextlib import suppress
from importlib import import_module

from dfl_daemon.cli.frame import COMMANDS

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as `dfl` does, before NumPy is imported
LAZY = "dfl_daemon.outputs.web.server", "dfl_daemon.setup.editor", "dfl_daemon.pictures.animation"

for name in (*(f"dfl_daemon.cli.{command}" for command in COMMANDS), *LAZY, "tests.support.forks"):
    with suppress(ImportError):  # an extra is missing
        import_module(name)
gc.freeze()
