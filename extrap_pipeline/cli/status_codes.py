"""The exit statuses besides 0."""

FOUND = 1
"""`check` or `diff` found something."""
UNUSABLE = 2
"""Wrong usage, or nothing usable."""
SKIPPED = 3
"""Done, but some inputs were skipped."""
