"""What the commands that play a recording share."""

from dfl_daemon.calibration.store import Calibration, Store, other_nodes, parse_files
from dfl_daemon.errors import DflError
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import Recording


def calibration_for(recording: Recording, current: bool = False) -> Calibration:
    """The one that the recording carries, unless `current`, or else the site's."""
    mesh = Mesh.of(recording.config)
    carried = None if current else parse_files(recording.files or {}, mesh)
    return carried or Store(recording.config.site.state_dir).require(mesh)


def require_same_nodes(recording: Recording, config: Config) -> None:
    """For what is to be stored as the site's."""
    if reason := other_nodes(Mesh.of(recording.config), Mesh.of(config)):
        raise DflError(f"the recording is of other nodes: {reason}")
