"""Puts the firmware on a ring of ESP32 boards."""
