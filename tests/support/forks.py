"""`dfl` as a real process that starts at once: it is forked from one that has the imports done."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.support.preloaded"])


def run_dfl(args, cwd, env, paths):
    """In the fork. `paths` are those of stdin, stdout and stderr."""
    from dfl_daemon.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    for number, path in enumerate(paths):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT if number else os.O_RDONLY), number)
    sys.stdin, sys.stdout, sys.stderr = os.fdopen(0), os.fdopen(1, "w"), os.fdopen(2, "w", buffering=1)
    sys.argv = ["dfl", *args]
    main()


class Fork:
    """What the tests use of `subprocess.Popen`."""

    def __init__(self, args, stdout, stderr, cwd=".", env=None):
        self.args, paths = list(map(str, args)), [os.devnull, str(stdout), str(stderr)]
        given = self.args, os.path.abspath(cwd), dict(env or os.environ), paths  # noqa: PTH100
        self._process = FORKS.Process(target=run_dfl, args=given)
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            self.kill()
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)
