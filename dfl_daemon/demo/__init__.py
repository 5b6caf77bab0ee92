"""The demo: a simulated mesh, an embedded broker, the real daemon, and a subscriber to watch."""
