"""dfl run"""

import asyncio

import scipy.optimize  # noqa: F401  The solvers import it at need, which would hold up a live round.

from dfl_daemon.cli.options import ConfigOption
from dfl_daemon.service import logs
from dfl_daemon.service.daemon import serve
from dfl_daemon.site.site_file import find_site_file


def run(config_file: ConfigOption = None) -> None:
    """Run the daemon. SIGHUP reloads the site's file. Without a baseline it waits for one.

    \b
    Example:
      dfl run --config site.toml
    """
    logs.configure()
    asyncio.run(serve(find_site_file(config_file)))
