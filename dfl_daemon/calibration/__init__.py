"""What is known about the room: baseline, drift and link model, and their store."""
