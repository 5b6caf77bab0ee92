"""Wire formats, file formats and ports: bytes in, rounds out."""
