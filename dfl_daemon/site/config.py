"""site.toml: its tables, and the rules that span them."""

import tomllib
from pathlib import Path

from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.site.section import Section
from dfl_daemon.site.source_settings import SourceSettings


class SiteSettings(Section):
    id: str
    state_dir: Path = Path("state")


class Node(Section):
    id: int
    x: float
    y: float


class Config(Section):
    site: SiteSettings
    source: SourceSettings
    nodes: tuple[Node, ...]
    reconstruction: ReconstructionSettings = ReconstructionSettings()


def load_config(path: Path) -> Config:
    return Config.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
