"""File formats: dfl's own recordings, logs of rings, and tables of numbers."""
