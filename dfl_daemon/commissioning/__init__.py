"""Setting a site up: its first file, the review of that file, and a walk that teaches the room."""
