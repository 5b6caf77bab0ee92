"""A whole simulated site: a gateway on a pseudo-terminal, Mosquitto, a subscriber and the real daemon."""

import time
from contextlib import ExitStack

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Store
from dfl_daemon.simulation.gateway import Gateway
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import packets
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.live import make_decoder
from tests.support.broker import Broker, Subscriber
from tests.support.daemon import Daemon, write_site

DESK = '[[zones]]\nid = "desk"\npolygon = [[1, 1], [3, 1], [3, 3], [1, 3]]\n'
AT_THE_DESK = Person.at(1, (2, 1.5)).walk(*[(2, 2.5), (1.6, 1.8), (2.4, 1.8)] * 200)


class Rig(ExitStack):
    """`with Rig(tmp_path) as rig` has all but the daemon running, and the room empty. Then `rig.start()`."""

    format = "tinyos"

    def __init__(self, folder, room=None, broker_settings="allow_anonymous true", prepare_client=None):
        super().__init__()
        self.folder, self.room = folder, room or outdoor()
        self.broker, self._prepare_client = Broker(folder, broker_settings), prepare_client

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.broker)
            self.seen = stack.enter_context(Subscriber(self.broker.port, prepare=self._prepare_client))
            self.gateway = stack.enter_context(Gateway(self.folder / "port"))
            self.configure()
            self.play()
            self.push(stack.pop_all())
        return self

    def configure(self, more="", mqtt="", site=""):
        """Writes the site's file. `mqtt` and `site` are further keys of those tables."""
        source = f'format = "{self.format}"\nport = "{self.gateway.port}"'
        more = f"[mqtt]\nport = {self.broker.port}\n{mqtt}\n{more}"
        self.site_file = write_site(self.folder, self.room.nodes_m, source, more, site=site)

    def play(self, *people, faults=(), speed=1.0):
        self.gateway.play(packets(Scenario(self.room, people, faults=faults, seed=1)), speed)

    def calibrate(self, chunks=None):
        """Stores a baseline at once, with no daemon."""
        config = load_config(self.site_file)
        decoder, capture = make_decoder(config), Capture(Mesh.of(config))
        for chunk in chunks or packets(Scenario(self.room), seconds=20):
            for round_ in decoder.feed(chunk.t_s, chunk.data):
                capture.add(round_)
        Store(config.site.state_dir).save_baseline(capture.finish(time.time()))

    def start(self, env=None):
        self.daemon = self.enter_context(Daemon(self.site_file, env))
        return self.daemon

    def start_sensing(self, **settings):
        self.configure(**settings)
        self.calibrate()
        self.start()
        self.seen.wait_state("sensing", "online")
        return self.daemon

    def retained(self):
        """What the broker holds now, by topic."""
        with Subscriber(self.broker.port) as late:
            late.publish("end", "x")  # the retained messages come before this one
            late.wait_state("end", "x")
            return {message.topic: message.text for message in late.messages if message.retained}
