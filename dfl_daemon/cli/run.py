"""dfl run"""

import asyncio
from pathlib import Path

from dfl_daemon.cli.options import ConfigOption
from dfl_daemon.outputs.web.context import Editor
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
    asyncio.run(serve(find_site_file(config_file), _editor))


def _editor(site_file: Path, state_dir: Path) -> Editor:
    from dfl_daemon.setup.editor import SiteEditor  # only a site that can be edited pays for its imports

    return SiteEditor(site_file, state_dir)
