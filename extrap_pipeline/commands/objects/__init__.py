"""Models as Python objects, and the two functions that give them. These have no command line."""
