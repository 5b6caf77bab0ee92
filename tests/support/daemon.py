"""The `dfl` command as a user runs it, and the daemon as a real process."""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.support.forks import Fork
from tests.support.programs import free_port, wait_for

DFL = [sys.executable, "-m", "dfl_daemon"]
_forking = False


@contextmanager
def forking():
    """Spares each process its imports. The tests do; the benchmarks measure them."""
    with patch(f"{__name__}._forking", True):
        yield


def launch(args, stdout, stderr, cwd=".", env=None, cold=False):
    """`stdout` and `stderr` are paths. A `cold` process is never a fork, nor is one that Python sets up."""
    changed = {name for name, value in (env or {}).items() if os.environ.get(name) != value}
    if _forking and not (cold or any(name.startswith(("PYTHON", "LD_")) for name in changed)):
        return Fork(args, stdout, stderr, cwd, env)
    with Path(stdout).open("a") as out, Path(stderr).open("a") as err:
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
        return subprocess.Popen([*DFL, *map(str, args)], cwd=cwd, env=env, **streams)


def dfl(*args, status=0, **options):
    """Runs a command, and checks its exit status (unless None) and that it gave no traceback."""
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        process = launch(args, out.name, err.name, **options)
        try:
            done = subprocess.CompletedProcess(args, process.wait(120), out.read(), err.read())
        finally:
            process.kill()
    assert "Traceback" not in done.stderr, done.stderr
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
    return done


def write_site(folder, nodes_m, source='format = "tinyos"', more="", first_id=1, site=""):
    """Writes the file of the site "lab". `source` and `site` are those tables' keys; `more` is TOML."""
    nodes = [
        f"[[nodes]]\nid = {first_id + slot}\nx = {float(x)}\ny = {float(y)}\n"
        for slot, (x, y) in enumerate(nodes_m)
    ]
    path = Path(folder) / "site.toml"
    path.write_text(
        f'[site]\nid = "lab"\nstate_dir = "state"\n{site}\n[source]\n{source}\n{more}\n{"".join(nodes)}'
    )
    return path


class Daemon:
    """`with Daemon(site_file) as daemon` returns once the daemon has started."""

    command, ready = ("run",), "started"

    def __init__(self, site_file, env=None):
        self.site_file, self._env = site_file, os.environ | (env or {})

    def start(self):
        descriptor, name = tempfile.mkstemp(".log", "daemon-", self.site_file.parent)
        self._log = Path(name)
        self.process = launch([*self.command, "-c", self.site_file], name, name, env=self._env)
        os.close(descriptor)
        try:
            wait_for(lambda: self.ready in self.log or self.process.poll() is not None, "the daemon")
            assert self.process.poll() is None, self.log
        except AssertionError:
            self.kill()
            raise
        return self

    @property
    def log(self):
        return self._log.read_text()

    def wait_log(self, text):
        wait_for(lambda: text in self.log, lambda: f"{text!r} in the log:\n{self.log}")

    def dfl(self, command, *args, status=0):
        return dfl(command, "--config", self.site_file, *args, status=status)

    def status(self):
        return json.loads(self.dfl("status", "--json").stdout)

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(self.log)


class Setup(Daemon):
    """`dfl setup`, once its pages are served."""

    ready = "map served"

    def __init__(self, site_file):
        super().__init__(site_file)
        self.port = free_port()
        self.command = "setup", "--port", str(self.port)

    @property
    def link(self):
        return re.search(r"http://\S+#token=\S+", self.log)[0]

    @property
    def token(self):
        return self.link.partition("#token=")[2]
