"""A multipath room, people in it, and a gateway on a pseudo-terminal."""
