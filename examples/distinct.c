/* Counts the distinct values among n. One of its functions takes quadratic time. */
#include <stdio.h>
#include <stdlib.h>

static unsigned scramble(unsigned x) {
    for (int round = 0; round < 500; round++) x = x * 1664525u + 1013904223u;
    return x;
}

static int contains(const unsigned *seen, int count, unsigned x) {
    for (int i = 0; i < count; i++)
        if (seen[i] == x) return 1;
    return 0;
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 100, count = 0;
    unsigned *seen = malloc(n * sizeof *seen);
    for (int i = 0; i < n; i++) {
        unsigned x = scramble(i);
        if (!contains(seen, count, x)) seen[count++] = x;
    }
    printf("%d distinct values\n", count);
    free(seen);
    return 0;
}
