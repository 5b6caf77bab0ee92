"""Device-free localization from the links of a radio mesh."""
