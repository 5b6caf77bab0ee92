"""[web] and its files, as people type and save them."""

import pytest

from dfl_daemon.errors import ConfigError
from dfl_daemon.outputs.web.files import read_files
from dfl_daemon.site.config import load_config
from tests.support.daemon import write_site
from tests.support.web import NODES_M, TOKEN


def settings_of(folder, keys):
    return load_config(write_site(folder, NODES_M, more=f"[web]\n{keys}")).web


def files_of(folder, keys):
    return read_files(settings_of(folder, keys))


@pytest.mark.parametrize(
    ("keys", "url"),
    [
        ("", "http://127.0.0.1:8470/"),
        ('host = "localhost"', "http://127.0.0.1:8470/"),
        ('host = "::1"\nport = 9000', "http://[::1]:9000/"),
    ],
)
def test_loopback_is_the_default_and_needs_no_token(tmp_path, keys, url):
    assert settings_of(tmp_path, keys).url == url


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('host = "0.0.0.0"', "add token_file"),
        ('host = "::"', "add token_file"),
        ('host = "192.0.2.1"', "add token_file"),
        ('names = ["gateway.example"]', "add token_file"),
        ('host = ""', "give an address"),
        ('host = "gateway.example"', "give an address"),
        ('names = ["http://gateway.example"]', "give only a name"),
        (f'token = "{TOKEN}"', "did you mean token_file"),
        ('token_file = "absent"', "cannot read"),
        ('floor_plan = {file = "plan.png"}', "width_m: missing"),
        ('floor_plan = {file = "plan.pdf", width_m = 6}', "as one of .png"),
        ('floor_plan = {file = "plan.PNG", width_m = 6}', "limit of 10 MiB"),
    ],
)
def test_a_mistake_gets_its_fix(tmp_path, keys, message):
    with (tmp_path / "plan.PNG").open("wb") as plan:
        plan.truncate(11 << 20)
    with pytest.raises(ConfigError, match=message) as error:
        files_of(tmp_path, keys)
    assert TOKEN not in str(error.value)


@pytest.mark.parametrize("text", [TOKEN, f"{TOKEN}\n", f"\ufeff{TOKEN}\r\n", f"\n {TOKEN} \n\n"])
def test_a_token_is_read_however_an_editor_saved_it(tmp_path, text):
    (tmp_path / "token").write_bytes(text.encode())
    files = files_of(tmp_path, 'host = "0.0.0.0"\ntoken_file = "token"')
    assert files.access.view_tokens == (TOKEN,)
    assert TOKEN not in repr(files)


@pytest.mark.parametrize(
    "data", [b"", b"\n", b"hunter2", b"hunter2 " * 4, b"hunter2" * 999, TOKEN.encode("utf-16")], ids=len
)
def test_an_unfit_token_is_refused_and_not_quoted(tmp_path, data):
    (tmp_path / "token").write_bytes(data)
    with pytest.raises(ConfigError, match="16 to 256") as error:
        files_of(tmp_path, 'token_file = "token"')
    assert "hunter2" not in str(error.value)
