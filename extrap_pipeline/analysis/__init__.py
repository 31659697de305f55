"""From stored models to answers. Importing this package loads no numerical library."""
