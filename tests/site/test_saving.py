import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfl_daemon.errors import ConfigError
from dfl_daemon.site.config import Config
from dfl_daemon.site.editing import edited
from dfl_daemon.site.saving import MAX_VERSIONS, EditedMeanwhileError, SiteText, earlier_versions

SITE = """# Our flat.
[site]
id = "lab"   # names the topics
# off_delay_s = 10

# By the window.
[[zones]]
id = "desk"
polygon = [
  [0, 0],  # the corner
  [2, 0], [2.00, 2],
]

# Anticlockwise.
[[nodes]]
id = 1
x = 0  # by the door
y = 0
# The second.
[[nodes]]
id = 2
x = 3.50
y = 0

# Pasted later.
[[zones]]
id = "bed"
polygon = [[0, 0], [1, 0], [1, 1]]
"""
TABLES = tomllib.loads(SITE)
DESK, BED = TABLES["zones"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_only_what_changes_is_rewritten(end):
    text = SITE.replace("\n", end)
    assert edited(text, TABLES) == text
    moved = [{"id": 1, "x": 0.5, "y": 0.0}, {"id": 2, "x": 3.5, "y": 0}]
    assert edited(text, {"nodes": moved}) == text.replace("x = 0  #", "x = 0.5  #")


def test_comments_outlive_the_entry_before_them_and_new_entries_join_their_kind():
    nodes = [*TABLES["nodes"], {"id": 3, "x": 1, "y": 1}]
    text = edited(SITE, {"zones": [BED], "nodes": nodes, "web.floor_plan": {"file": "a.png"}})
    assert "desk" not in text and "# Anticlockwise.\n[[nodes]]\nid = 1" in text
    assert "y = 0\n\n[[nodes]]\nid = 3\nx = 1\ny = 1\n\n# Pasted later.\n[[zones]]" in text
    assert text.endswith(']]\n\n[web.floor_plan]\nfile = "a.png"\n')


def test_tables_without_a_header_stay_so():
    text = 'nodes = [{id = 1, x = 0, y = 0}]\nsite.id = "a"\n[web]\nfloor_plan = {file = "a", x = 1}'
    changes = {"nodes": TABLES["nodes"], "site": {"name": "A"}, "web.floor_plan": {"x": None}}
    assert tomllib.loads(edited(text, changes)) == {
        "nodes": TABLES["nodes"],
        "site": {"id": "a", "name": "A"},
        "web": {"floor_plan": {"file": "a"}},
    }


names = st.text(st.sampled_from("aŁ\"'\\\n#[]=\x7f\x1b😀"), max_size=6)
zones = st.fixed_dictionaries({"id": st.sampled_from(["desk", "bed", "a", "b"])}, optional={"name": names})
walls = st.fixed_dictionaries({"points": st.lists(st.lists(st.integers(0, 1), max_size=2), max_size=2)})


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.lists(zones, unique_by=lambda z: z["id"]), st.lists(walls), names), max_size=3))
def test_any_series_of_edits_reads_back_and_keeps_the_comments_between_tables(edits):
    text = SITE
    for zones, walls, name in edits:
        text = edited(text, {"zones": zones, "walls": walls, "site": {"name": name}})
        expected = TABLES | {"zones": zones, "walls": walls, "site": {"id": "lab", "name": name}}
        assert tomllib.loads(text) == {table: keys for table, keys in expected.items() if keys}
        assert all(line in text for line in SITE.splitlines() if line.startswith("#"))


@pytest.fixture
def site(tmp_path):
    (tmp_path / "real.toml").write_text(SITE)
    (tmp_path / "real.toml").chmod(0o604)
    (tmp_path / "site.toml").symlink_to("real.toml")
    return SiteText.read(tmp_path / "site.toml")


def test_saving_keeps_the_link_the_mode_and_the_last_versions(site):
    for number in range(MAX_VERSIONS + 2):
        before = SiteText.read(site.path)
        config = before.changed({"site": {"name": f"Flat {number}"}}).save(over=before)
    assert site.path.is_symlink() and site.path.stat().st_mode & 0o777 == 0o604
    versions = earlier_versions(config.site.state_dir)
    assert len(versions) == MAX_VERSIONS and versions[0].read_bytes() == before.data
    assert {path.name for path in site.path.parent.iterdir()} == {"real.toml", "site.toml", "state"}


def test_a_mistake_and_an_edit_by_hand_are_refused(site):
    with pytest.raises(ConfigError, match="edges cross"):
        site.changed({"zones": [DESK | {"polygon": [[0, 0], [1, 1], [1, 0], [0, 1]]}]}).save(over=site)
    with pytest.raises(ConfigError, match="source: missing"):
        site.save(over=site, kind=Config)
    site.path.write_text(SITE + "# mine\n")
    with pytest.raises(EditedMeanwhileError):
        site.changed({"zones": []}).save(over=site)
    assert site.path.read_text() == SITE + "# mine\n"
