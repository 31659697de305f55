"""Call paths as numbers in a tree of region names."""
