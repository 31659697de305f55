"""From inputs to the store: finding runs, giving them parameters, and reducing them over locations."""
