"""The MicroPython image that the user has downloaded."""

from dataclasses import dataclass
from pathlib import Path

from dfl_daemon.errors import ConfigError

MAX_BYTES = 16 << 20
WIFI_CHIPS = ("esp32", "esp32s2", "esp32s3", "esp32c2", "esp32c3", "esp32c5", "esp32c6")
MAGIC, CHIP_ID = b"\xe9", slice(12, 14)  # of the bootloader, with which a whole image starts
PARTITIONS_AT, PARTITION_MAGIC = 0x8000, b"\xaa\x50"
DOWNLOAD = "download the .bin file for your boards' chip from https://micropython.org/download/"


@dataclass(frozen=True)
class Image:
    path: Path
    chip: str
    offset: int  # in the flash memory


def read_image(path: Path) -> Image:
    """Refuses a wrong file before any board is erased."""
    from esptool.targets import CHIP_DEFS

    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of 16 MiB for an image: {DOWNLOAD}")
    chips = {CHIP_DEFS[name].IMAGE_CHIP_ID: name for name in WIFI_CHIPS}
    chip = chips.get(int.from_bytes(data[CHIP_ID], "little"))
    if not (chip and data.startswith(MAGIC) and b"MicroPython" in data):
        raise ConfigError(f"{path} is not a MicroPython image for an ESP32 with Wi-Fi: {DOWNLOAD}")
    offset = CHIP_DEFS[chip].BOOTLOADER_FLASH_OFFSET
    if not data.startswith(PARTITION_MAGIC, PARTITIONS_AT - offset):
        raise ConfigError(f"{path} has no bootloader, like an .app-bin file: {DOWNLOAD}")
    return Image(path.absolute(), chip, offset)
