"""Setting a site up: its first file, its coverage, the diagnosis of its gateway, and pictures."""
