"""Whether the mesh can be believed: its coverage, its problems, and signs of tampering."""
