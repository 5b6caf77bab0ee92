"""Live bytes: serial ports, growing files and TCP streams."""
