"""The limits of a site's size, judged from its file alone: before there is a baseline to solve with."""

from dfl_daemon.errors import ConfigError
from dfl_daemon.reconstruction.dictionaries import MAX_DICTIONARY_MB
from dfl_daemon.reconstruction.papers import LAPLACE_CELL_M, MBCS_CELL_M
from dfl_daemon.site.config import Config
from dfl_daemon.site.grid import CELL_M, Grid
from dfl_daemon.site.mesh import Mesh


def check_limits(config: Config) -> None:
    """Raises `ConfigError` for too many cells, or too large a dictionary."""
    mesh = Mesh.of(config)
    rows, columns = Grid.around(mesh.nodes_m, _cell_m(config)).shape
    if (size_mb := rows * columns * len(mesh.pairs) * 4 / 1e6) > MAX_DICTIONARY_MB:
        raise ConfigError(
            f"the dictionary would take {size_mb:,.0f} MB, and the limit is {MAX_DICTIONARY_MB} MB: "
            "raise [reconstruction] cell_m, or split the site"
        )


def _cell_m(config: Config) -> float:
    settings, source = config.reconstruction, config.source
    if settings.cell_m or settings.method != "paper":
        return settings.cell_m or CELL_M
    one_channel = source.format in ("tinyos", "bare", "packet-csv") or source.channels == 1
    laplace = settings.solver == "laplace" or (settings.solver == "auto" and one_channel)
    return LAPLACE_CELL_M if laplace else MBCS_CELL_M
