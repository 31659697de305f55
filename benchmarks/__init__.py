"""Speed and accuracy, measured beside Extra-P."""
