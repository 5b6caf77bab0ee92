"""The live map, /metrics and /healthz. Their libraries are imported only for a site with [web]."""
