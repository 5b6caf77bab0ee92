"""The base of every table in site.toml, and the kinds of value that tables share."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo

from dfl_daemon.site.site_file import ID_PATTERN, from_folder


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _from_site_file(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
    return from_folder((info.context or {}).get("folder", Path()), path)


def _safe_in_topics(text: str) -> str:
    if not re.fullmatch(ID_PATTERN, text):
        raise ValueError("use 1 to 64 letters, digits, _ or -; other text can go in `name`")
    return text


SitePath = Annotated[Path, AfterValidator(_from_site_file)]  # relative paths start at site.toml
Id = Annotated[str, AfterValidator(_safe_in_topics)]
