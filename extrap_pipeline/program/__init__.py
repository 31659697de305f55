"""The modeled program: its tree, sums, shares and total. Every analysis reads models through it."""
