"""What `dfl setup` and the pages do to the files."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.errors import ConfigError
from dfl_daemon.outputs.web.files import read_files
from dfl_daemon.setup.invitation import link, open_to_editing
from dfl_daemon.setup.site_edits import MAX_UNUSED_UPLOADS, UPLOADS, SiteEdits, id_from
from dfl_daemon.site import site_file
from dfl_daemon.site.saving import SiteText
from dfl_daemon.site.site_file import ID_PATTERN

SITE = '# Mine.\n[site]\nid = "lab"\n'


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("Łazienka", "lazienka"),
        ("Кухня", "kukhnya"),
        ("Kid's room", "kids_room"),
        ("Desk", "desk_3"),
        ("?", "zone"),
    ],
)
def test_an_id_spells_its_name(name, id):
    assert id_from(name, ["DESK", "desk-2"]) == id


@given(st.text(max_size=100))
def test_any_name_gives_valid_ids_that_differ(name):
    first = id_from(name)
    assert re.fullmatch(ID_PATTERN, first) and re.fullmatch(ID_PATTERN, second := id_from(name, [first]))
    assert first != second


def test_the_link_lasts_until_editing_is_switched_off_and_other_machines_need_it_to_view(
    tmp_path, monkeypatch
):
    path = tmp_path / "site.toml"
    web = open_to_editing(path, None, None, None).web
    first = link(web)
    assert link(open_to_editing(path, None, None, None).web) == first
    assert not read_files(web).access.view_tokens and not web.edit_token_file.stat().st_mode & 0o007
    with pytest.raises(ConfigError, match="has its id"):
        open_to_editing(path, "other", None, None)

    path.write_text(path.read_text().partition("[web]")[0])
    monkeypatch.setenv("SSH_CONNECTION", "192.0.2.7 50000 192.0.2.1 22")
    web = open_to_editing(path, None, "0.0.0.0", 9000).web
    address, _, token = link(web).partition("#token=")
    assert address == "http://192.0.2.1:9000/setup" and token not in first
    assert read_files(web).access.view_tokens == (token,)


@pytest.mark.parametrize("text", [SITE, None])
def test_a_services_file_moves_to_where_the_unit_may_write(tmp_path, monkeypatch, text):
    for name, folder in (("SERVICE_CONFIGS", "etc"), ("SERVICE_STATES", "lib")):
        monkeypatch.setattr(site_file, name, tmp_path / folder)
    path = tmp_path / "etc/lab.toml"
    if text:
        path.parent.mkdir()
        path.write_text(text)
    edits = SiteEdits(path, open_to_editing(path, None, None, None).site.state_dir)
    changed_s = path.parent.stat().st_mtime_ns
    edits.save(edits.read()["revision"], {"site": {"name": "Lab"}}, None, None)
    assert path.readlink() == tmp_path / "lib/lab/site.toml" and path.parent.stat().st_mtime_ns == changed_s
    assert 'id = "lab"\nname = "Lab"' in path.read_text() and path.read_text().startswith(text or "#")


def test_restoring_over_a_broken_file_keeps_who_may_edit(tmp_path):
    (path := tmp_path / "site.toml").write_text(SITE)
    config = open_to_editing(path, None, None, 9000)
    edits = SiteEdits(path, config.site.state_dir)
    path.write_text("[site")
    edits.restore(edits.read()["revision"], 1, None)  # from before there was a token
    assert SiteText.read(path).config() == config


def test_uploads_that_no_version_names_are_few(tmp_path):
    path = tmp_path / "site.toml"
    edits = SiteEdits(path, open_to_editing(path, None, None, None).site.state_dir)
    plan = {"file": edits.upload(".png", b"first"), "width_m": 5}
    for change in (plan, {}):
        edits.save(edits.read()["revision"], {"web.floor_plan": change}, None, None)
    for number in range(2 * MAX_UNUSED_UPLOADS):
        edits.upload(".png", bytes([number]))
    assert len(list((edits.state_dir / UPLOADS).glob("*.png"))) == MAX_UNUSED_UPLOADS + 1
    assert edits.picture(plan["file"]).data == b"first" and "floor_plan" not in path.read_text()
