"""What a site is: its settings, mesh, grid and zones."""
