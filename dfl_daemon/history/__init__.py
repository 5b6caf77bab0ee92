"""What happened at a site: stays, tracks, notes and the raw input around arrivals."""
