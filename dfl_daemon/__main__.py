"""`python -m dfl_daemon` is `dfl`."""

from dfl_daemon.cli import main

main()
