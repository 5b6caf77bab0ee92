"""What `dfl doctor` does: it listens to a live source, and says what is wrong with it."""
