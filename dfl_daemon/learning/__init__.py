"""Learns a room's link model from a walk, and measures accuracy against truth."""
