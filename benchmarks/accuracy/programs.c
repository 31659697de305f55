/* Small programs of known complexity. `programs N` prints each one's name and its CPU seconds on N elements. */
#include <complex.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef uint64_t word;
static word *keys, *work;

static int compare(const void *a, const void *b) {
    word x = *(const word *)a, y = *(const word *)b;
    return (x > y) - (x < y);
}

/* O(n) */
static word stream(size_t n) {
    for (size_t i = 0; i < n; i++) work[i] = 3 * keys[i] + work[n + i];
    return work[n / 2];
}

/* O(n), and each step waits for a load from a random place */
static word pointer_chase(size_t n) {
    word at = 0;
    for (size_t i = 0; i < n; i++) at = (keys[at] + i) & (n - 1);
    return at;
}

/* O(n) */
static word histogram(size_t n) {
    for (size_t i = 0; i < n; i++) work[keys[i] & (n - 1)]++;
    return work[0];
}

/* O(n), with linear probing at a load of one half */
static word hash_table(size_t n) {
    memset(work, 0, 2 * n * sizeof(word));
    for (size_t i = 0; i < n; i++) {
        size_t at = keys[i] & (2 * n - 1);
        while (work[at]) at = (at + 1) & (2 * n - 1);
        work[at] = keys[i];
    }
    return work[0];
}

/* O(n) */
static word transpose(size_t n) {
    size_t side = (size_t)sqrt((double)n);
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j < side; j++) work[j * side + i] = keys[i * side + j];
    return work[1];
}

/* O(n log n) */
static word sort(size_t n) {
    memcpy(work, keys, n * sizeof(word));
    qsort(work, n, sizeof(word), compare);
    return work[0];
}

/* O(n log n): n / 4 searches among n values */
static word binary_search(size_t n) {
    word found = 0;
    for (size_t i = 0; i < n; i++) work[i] = i;
    for (size_t i = 0; i < n / 4; i++) {
        word key = keys[i] & (n - 1);
        found += *(word *)bsearch(&key, work, n, sizeof(word), compare);
    }
    return found;
}

/* O(n log n): the butterflies of a radix-2 transform, by decimation in frequency */
static word fft(size_t n) {
    double complex *x = malloc(n * sizeof *x);
    for (size_t i = 0; i < n; i++) x[i] = (double)(keys[i] & 255);
    for (size_t half = n / 2; half; half /= 2) {
        double complex root = cexp(-I * M_PI / half);
        for (size_t start = 0; start < n; start += 2 * half) {
            double complex twiddle = 1;
            for (size_t i = start; i < start + half; i++, twiddle *= root) {
                double complex difference = x[i] - x[i + half];
                x[i] += x[i + half];
                x[i + half] = difference * twiddle;
            }
        }
    }
    word result = (word)cabs(x[1]);
    free(x);
    return result;
}

/* O(n^(3/2)): two matrices of n / 8 elements each */
static word matrix_product(size_t n) {
    size_t side = (size_t)sqrt(n / 8.0);
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j < side; j++) {
            word sum = 0;
            for (size_t k = 0; k < side; k++) sum += keys[i * side + k] * keys[n / 2 + k * side + j];
            work[i * side + j] = sum;
        }
    return work[0];
}

static word digest(word x) {
    for (int round = 0; round < 4; round++) x = (x ^ x >> 31) * 0x9e3779b97f4a7c15;
    return x;
}

/* O(n^2), hidden: every 256th key is looked up in a list of the earlier ones */
static word hidden_list_scan(size_t n) {
    size_t listed = 0;
    word sum = 0;
    for (size_t i = 0; i < n; i++) {
        sum = digest(sum + keys[i]);
        if (i % 256) continue;
        size_t at = 0;
        while (at < listed && work[at] != keys[i]) at++;
        if (at == listed) work[listed++] = keys[i];
    }
    return sum + listed;
}

/* O(n^2), hidden: every 128th key is inserted at the front of an array */
static word hidden_front_insert(size_t n) {
    word sum = 0;
    for (size_t i = 0; i < n; i++) {
        sum = digest(sum + keys[i]);
        if (i % 128) continue;
        memmove(work + 1, work, i / 128 * sizeof(word));
        work[0] = sum;
    }
    return sum + work[1];
}

/* O(n^2), hidden: every 128th key appends to a log, whose end is sought each time */
static word hidden_append(size_t n) {
    char *log = (char *)work;
    word sum = 0;
    log[0] = 0;
    for (size_t i = 0; i < n; i++) {
        sum = digest(sum + keys[i]);
        if (i % 128 == 0) strcat(log, sum & 1 ? "one more odd key; " : "one more even key; ");
    }
    return sum + log[9];
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

#define PROGRAM(name) {#name, name}
static const struct { const char *name; word (*run)(size_t); } programs[] = {
    PROGRAM(stream), PROGRAM(pointer_chase), PROGRAM(histogram), PROGRAM(hash_table), PROGRAM(transpose),
    PROGRAM(sort), PROGRAM(binary_search), PROGRAM(fft), PROGRAM(matrix_product),
    PROGRAM(hidden_list_scan), PROGRAM(hidden_front_insert), PROGRAM(hidden_append),
};

int main(int count, char **arguments) {
    if (count != 2) return 2;
    size_t n = strtoul(arguments[1], NULL, 10);
    keys = malloc(n * sizeof(word));
    work = malloc(2 * n * sizeof(word));
    for (size_t i = 0; i < n; i++) work[i] = work[n + i] = keys[i] = digest(i + 1) >> 8 | (word)1 << 60;
    for (size_t p = 0; p < sizeof programs / sizeof *programs; p++) {
        volatile word result;
        double start = seconds(), elapsed;
        int calls = 0;
        do {
            result = programs[p].run(n);
            calls++;
        } while ((elapsed = seconds() - start) < 0.01);
        (void)result;
        printf("%s %.5g\n", programs[p].name, elapsed / calls);
    }
    return 0;
}
