"""The [source] table of site.toml. Its `format` chooses the class."""

from collections.abc import Mapping
from typing import Any, get_args

from dfl_daemon.site.csi_settings import CsiSource, Esp32CsiSource, Intel5300Source
from dfl_daemon.site.ring_settings import Esp32RingSource, LogSource, MoteSource

SourceSettings = MoteSource | Esp32RingSource | LogSource | Intel5300Source | Esp32CsiSource

SOURCES: dict[str, type[SourceSettings]] = {
    format: source
    for source in get_args(SourceSettings)
    for format in get_args(source.model_fields["format"].annotation)
}
CSI_FORMATS = tuple(format for format, source in SOURCES.items() if issubclass(source, CsiSource))


def recorded_source(keys: Mapping[str, Any]) -> SourceSettings:
    """A recording may hold the keys of every source, of which only its own have a meaning."""
    source = SOURCES[keys["format"]]
    others = {key for each in SOURCES.values() for key in each.model_fields} - source.model_fields.keys()
    return source.model_validate({key: value for key, value in keys.items() if key not in others})
