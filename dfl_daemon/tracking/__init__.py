"""From link changes to tracks and presence."""
