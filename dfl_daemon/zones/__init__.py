"""Who is in which zone, and for how long each stays occupied."""
