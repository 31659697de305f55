"""Counts the distinct values among n. One of its functions takes quadratic time."""

import sys


def scramble(x):
    for _ in range(2000):
        x = (x * 1664525 + 1013904223) % 2**32
    return x


def same(a, b):
    return a == b


def main(n):
    seen = []
    for x in map(scramble, range(n)):
        if not any(same(x, other) for other in seen):
            seen.append(x)
    print(len(seen), "distinct values")


if __name__ == "__main__":
    main(int(sys.argv[1]))
