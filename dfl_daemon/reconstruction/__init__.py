"""From link changes to a sparse image of the people."""
