"""Opens a site's file to the setup pages, and makes the link that leads there."""

import os
import secrets
import socket
from ipaddress import ip_address
from pathlib import Path

from dfl_daemon.disk import make_folder, write_atomically, writing
from dfl_daemon.errors import ConfigError
from dfl_daemon.outputs.web.files import read_token
from dfl_daemon.site import site_file
from dfl_daemon.site.config import Config
from dfl_daemon.site.editing import Changes
from dfl_daemon.site.saving import SiteText
from dfl_daemon.site.site_file import to_folder
from dfl_daemon.site.web_settings import WebSettings

TOKEN_FILE = "edit.token"
HEADING = (
    b"# dfl's setup pages keep this file, and leave your comments in it. Edit it by hand too, if you like.\n"
)


def open_to_editing(path: Path, site_id: str | None, host: str | None, port: int | None) -> Config:
    """Gives the site a token for editing, unless it has one. A file that does not exist is begun."""
    before = SiteText.read(path)
    if before.data:
        text = before
        if site_id not in (None, before.config().site.id):
            raise ConfigError(f"{path} has its id already: leave out --id, or change it there")
    else:
        site_id = site_id or ("home" if path.stem == "site" else path.stem)
        text = SiteText(path, HEADING).changed({"site": {"id": site_id}})
    config = text.config()
    keys = {key: value for key, value in (("host", host), ("port", port)) if value is not None}
    if not (token_file := config.web and config.web.edit_token_file):
        token_file = config.site.state_dir / TOKEN_FILE
        keys["edit_token_file"] = to_folder(path.absolute().parent, token_file)
    changes: Changes = {"web": keys}
    text = text.changed(changes) if keys else text
    text.config()
    # A token that was left behind when editing was switched off must not come back to life.
    if "edit_token_file" in keys or not token_file.exists():
        write_atomically(token_file, f"{secrets.token_urlsafe(24)}\n".encode())
    if is_a_service(path):
        _move_to_the_state(before)
    return text.save(over=before)


def is_a_service(path: Path) -> bool:
    return path.absolute().parent.resolve() == site_file.SERVICE_CONFIGS


def link(web: WebSettings) -> str:
    """The token stands after the #, so that no browser sends it in a URL."""
    assert web.edit_token_file
    token = read_token("edit_token_file", web.edit_token_file)
    if ip_address(web.host).is_unspecified:  # whoever came by SSH can reach the address that they came to
        came_to = os.environ.get("SSH_CONNECTION", "").split()[2:3]
        web = web.model_copy(
            update={"host": (*came_to, f"{socket.gethostname().partition('.')[0]}.local")[0]}
        )
    return f"{web.url}setup#token={token}"


def _move_to_the_state(text: SiteText) -> None:
    """dfl@.service may write only in its state, and /etc/dfl keeps a link to the file there.

    A service that could write in /etc/dfl could change other sites, and have systemd read any file for it.
    """
    path, moved = text.path, site_file.SERVICE_STATES / text.path.stem / "site.toml"
    if path.is_symlink():
        return
    if moved.exists() and moved.read_bytes() != text.data:
        raise ConfigError(f"{moved} is left from an earlier site: link {path} to it, or move it away")
    with writing(path):
        make_folder(path.parent, 0o755)
        (partial := path.with_name(f".{path.name}.partial")).unlink(missing_ok=True)
        partial.symlink_to(moved)
        write_atomically(moved, text.data)
        moved.chmod(0o660)
        partial.replace(path)
