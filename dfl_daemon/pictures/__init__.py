"""Drawings of a site and of its recordings: in text, as stills, and animated."""
