"""Models against expectations."""
