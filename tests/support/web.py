"""The map's server on reports that a test makes up, and a plain client."""

import asyncio
import json
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage

import numpy as np

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.outputs.report import Report, Traffic
from dfl_daemon.outputs.web.output import WebOutput
from dfl_daemon.site.config import load_config
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site_state import SiteState
from dfl_daemon.tracking.estimate import Estimate, Target
from tests.support.daemon import write_site
from tests.support.programs import free_port, is_listening, wait_for

NODES_M = [(0, 0), (3, 0), (6, 0), (6, 4), (3, 4), (0, 4)]
WALKER = Target(7, 1.875, 2.625, 0.3, 0.4, 0.5, moving=True)
TOKEN = "0123456789abcdef-not-a-secret"


@dataclass(frozen=True)
class Reply:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def get(port, path="/api/frame", headers=None, token=None, method="GET", body=None):
    headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())


class Map:
    """The real `WebOutput` on a loop of its own. `web` and `site` are those tables' keys; `more` is TOML."""

    def __init__(self, folder, web="", more="", site=""):
        self.folder, self.port, self._t_s = folder, free_port(), 0.0
        self.url = f"http://127.0.0.1:{self.port}/"
        self.configure(web, more, site)

    def configure(self, web="", more="", site=""):
        """Takes effect at the next `show`."""
        more = f"[web]\nport = {self.port}\n{web}\n{more}"
        self.config = load_config(write_site(self.folder, NODES_M, more=more, site=site))
        self.mesh = Mesh.of(self.config)
        self.heard = self.mesh.node_ids
        self.grid, ones = Grid.around(self.mesh.nodes_m, 0.25), np.ones((len(self.mesh.links), 1))
        level_db = np.where(self.mesh.pair_of_link == 1, np.nan, -60)[:, None]  # one pair is never heard
        self._baseline = Baseline(self.mesh, ("0",), level_db, ones, ones, ones, 100, 0.1, time.time())
        self._state = SiteState(self.config, self._baseline)

    def show(self, *targets, **estimate):
        self._t_s += 0.1
        people = {"presence": bool(targets), "motion": bool(targets), "count": len(targets)}
        self._publish(self._state.update(Estimate(self._t_s, targets=targets, **people | estimate)))

    def fall_silent(self):
        self._publish(self._state.silent(self._t_s))

    def _publish(self, snapshot):
        traffic = Traffic({"rounds": 12, "bad_crc": 3}, self.heard, 10.0, 60.0, 2.0)
        site = self.config, self.mesh, self.grid, Calibration(self._baseline)

        async def update():
            self._output.update(Report(snapshot, time.time(), True, *site, traffic, None))

        asyncio.run_coroutine_threadsafe(update(), self.loop).result()

    def __enter__(self):
        self.loop, self._output = asyncio.new_event_loop(), WebOutput()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.show()
        asyncio.run_coroutine_threadsafe(self._output.run(), self.loop)
        wait_for(lambda: is_listening(self.port), "the map")
        return self

    def __exit__(self, *_):
        async def cancel_all():
            tasks = [task for task in asyncio.all_tasks() - {asyncio.current_task()} if task.cancel()]
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._output.close()

        asyncio.run_coroutine_threadsafe(cancel_all(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
