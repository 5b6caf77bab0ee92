"""Connects a site's settings to the drivers, live or from files."""
