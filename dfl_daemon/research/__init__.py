"""The methods side by side, on a recording with known positions."""
