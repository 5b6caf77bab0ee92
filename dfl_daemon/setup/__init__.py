"""Setting a site up in the browser: what its pages ask for, and what `dfl setup` prepares."""
