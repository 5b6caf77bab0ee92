import codecs
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.errors import ConfigError
from dfl_daemon.site import site_file
from dfl_daemon.site.config import load_config

SITE = """[site]
id = "lab"
[source]
format = "tinyos"
[[nodes]]
id = 1
x = 0
y = 0
[[nodes]]
id = 2
x = 3.5
y = 0
"""
ZONE = '[[zones]]\nid = "desk"\npolygon = [[0, 0], [2, 0], [2, 2], [0, 2]]\n'


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "site.toml"

    def load(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(path)

    load.folder = path.parent
    return load


def test_defaults_are_safe_and_paths_start_at_the_file(load):
    config = load(SITE + '[mqtt]\nusername = "dfl"\npassword_file = "secret"\ntls = true')
    assert not config.mqtt.allow_commands and config.mqtt.broker_port == 8883
    assert config.mqtt.password_file == load.folder / "secret"
    assert config.site.state_dir == load.folder / "state/lab"
    assert load(SITE.replace("[source]", 'state_dir = "s"\n[source]')).site.state_dir == load.folder / "s"


def test_a_file_from_windows_is_the_same(load):
    assert load(codecs.BOM_UTF8 + SITE.replace("\n", "\r\n").encode()) == load(SITE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SITE + "[mqtt]\nprot = 1", "[mqtt] prot: unknown key; did you mean port?"),
        (SITE.replace("x = 3.5", "X = 3.5"), "[[nodes]] #2 X: unknown key; did you mean x?"),
        (SITE.replace("x = 3.5", ""), "[[nodes]] #2 x: missing"),
        (SITE.replace("3.5", "3,5"), "line 11"),
        (SITE.replace("3.5", '"3.5 m"'), "with no unit"),
        (SITE.replace("3.5", "nan"), "finite"),
        (SITE.replace("3.5", "0"), "different places"),
        (SITE.replace("id = 2", "id = 1"), "id 1 stands 2 times"),
        (SITE.replace("tinyos", "tiny"), "[source] format: should be 'tinyos'"),
        (SITE.replace("lab", "lab/#"), "[site] id: use 1 to 64 letters"),
        (SITE.replace('"tinyos"', '"intel5300"\nlinks = [{tx = 1, rx = 3}]'), "there is no node 3"),
        (SITE + ZONE.replace("[[zones]]", "[zones]"), "double brackets"),
        (SITE + ZONE.replace("[2, 0], [2, 2]", "[2, 2], [2, 0]"), "edges cross"),
        (SITE + ZONE * 2, "id 'desk' stands 2 times"),
        (SITE + '[mqtt]\nhost = "mqtt://me:hunter2@broker"', "only a name or an address"),
        (SITE + '[mqtt]\npassword = "hunter2"', "did you mean password_file?"),
        (SITE + '[mqtt]\nca_file = "ca.pem"', "add tls = true"),
        (SITE + '[mqtt]\nprefix = "a/#"', "no + # or $"),
        (SITE.encode("utf-16"), "save it as UTF-8"),
        ("", "site: missing"),
        ("a = " + "[" * 100_000, "too deeply"),
        (SITE + "#" * (1 << 20), "limit of 1 MiB"),
        (SITE + "[[nodes]]\nid = 3\nx = 1\ny = 1\n" * 127, "there are 129, and the limit is 128"),
        (SITE + ZONE * 257, "there are 257, and the limit is 256"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_mistake_gets_the_file_and_the_fix(load, text, message):
    with pytest.raises(ConfigError) as error:
        load(text)
    assert "site.toml" in str(error.value) and message in str(error.value)
    assert "hunter2" not in str(error.value)


VALUES = [
    "[]",
    "[[]]",
    "{}",
    "[{a = 1}]",
    "true",
    "-1",
    "1e308",
    '""',
    '"~nobody-at-all/x"',
    '"\\u0000"',
    "07:00:00",
]
KEYS = ["site.state_dir", "site.boundary", "site.name", "mqtt", "mqtt.password_file", "zones", "source.links"]


@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2))
def test_any_value_gives_a_site_or_a_message(load, settings):
    text = "".join(f"{key} = {value}\n" for key, value in settings.items())
    with suppress(ConfigError):
        config = load(text + 'site.id = "lab"\nsource.format = "bare"\n' + SITE[SITE.index("[[") :])
        assert config.site.state_dir.is_absolute() and "\0" not in str(config.site.state_dir)


def test_the_only_service_is_found_without_a_flag(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(site_file, "SERVICE_CONFIGS", tmp_path)
    (tmp_path / "a.toml").touch()
    assert site_file.find_site_file(None) == tmp_path / "a.toml"
    (tmp_path / "b.toml").touch()
    with pytest.raises(ConfigError, match="several sites"):
        site_file.find_site_file(None)
