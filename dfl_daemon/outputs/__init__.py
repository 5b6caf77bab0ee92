"""What subscribers see, all derived from one snapshot."""
