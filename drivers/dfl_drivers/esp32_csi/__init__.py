"""The text that esp-csi and ESP32-CSI-Tool print: lines, records, then rounds."""

from dfl_drivers.csi.radio import Radio
from dfl_drivers.esp32_csi.intervals import BoardIntervals
from dfl_drivers.esp32_csi.lines import LineDecoder, Records

__all__ = ["RADIO", "LineDecoder", "Records"]

RADIO = Radio(
    decoder=LineDecoder,
    intervals=BoardIntervals,
    lag_s=0.5,
    no_records="is it the text of esp-csi or ESP32-CSI-Tool, with whole lines that have CSI_DATA?",
    no_sender="check their address",
    no_shared_frames="capture with esp-csi's csi_send and csi_recv",
)
