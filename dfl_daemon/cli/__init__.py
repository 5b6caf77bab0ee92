"""The `dfl` command. `frame.py` lists its subcommands."""

import gc
import os
import sys

from dfl_daemon.errors import DflError


def main() -> None:
    # Our matrices are small: more threads would only spin. This must precede NumPy's import.
    for library in ("OPENBLAS", "MKL", "OMP"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # What the imports make lives to the end. To search it for cycles would take a sixth of the start-up.
    gc.disable()
    try:
        _run(sys.argv[1:])
    except DflError as error:
        print(f"dfl: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(f"dfl: {error.filename or 'cannot go on'}: {error.strerror or error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _run(args: list[str]) -> None:
    # Typer takes longer to start than a month's history takes to list.
    if args[:1] == ["history"]:
        from dfl_daemon.cli.history_query import answer_if_plain

        if answer_if_plain(args[1:]):
            return
    from dfl_daemon.cli.frame import app

    app(prog_name="dfl")
