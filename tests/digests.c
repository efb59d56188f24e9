/* Prints a digest of each of many results, for tests/same_bits to compare between processors. Fails
 * if threads or the caller's modes change one. It needs no library but onefold. */
#include <math.h>
#include <onefold.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/modes.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
enum { MOST = 20011 };

/* A and B are row-major, C is column-major, I holds integers, x is a row and y a column. */
static const char *const formulas[] = {"sum(A)",
                                       "sum(A, axis=0)",
                                       "mean(A, axis=1)",
                                       "A @ x",
                                       "y @ A",
                                       "dot(A, C, axis=None)",
                                       "var(A, axis=0) + norm(B)",
                                       "sum((A - B)**2, axis=1)",
                                       "A*B + C/x - sqrt(abs(B))",
                                       "exp(A) + log(B) + tanh(C)",
                                       "sin(A) * cos(B) + abs(A)**B",
                                       "float16(A) + bfloat16(C) + fma(A, B, floor(C))",
                                       "where(A > B, minimum(A, C), A % B)",
                                       "argmax(A, axis=0) + argmin(C)",
                                       "max(A, axis=1) - min(B)",
                                       "sum(I*I // (I | 1), axis=0) + sum(int16(I % 999))"};

static uint64_t next_random() {
    static uint64_t state;
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    return z ^ z >> 31;
}

static void must(of_status status) {
    if (status) {
        printf("%s\n", of_error());
        exit(1);
    }
}

static uint64_t digest(const char *formula, const of_binding *bindings, int count) {
    static uint64_t result[MOST];
    of_type type;
    of_shape shape;
    must(of_result(nullptr, &type, &shape, formula, bindings, count));
    must(of_eval(nullptr, of_view(result, type, shape, nullptr), formula, bindings, count));
    int64_t bytes = of_type_size(type);
    for (int axis = 0; axis < shape.rank; axis++)
        bytes *= shape.lengths[axis];
    uint64_t hash = 0;
    for (int64_t i = 0; i < bytes; i++)
        hash = (hash ^ ((uint8_t *)result)[i]) * 0x100000001b3 + 1;
    return hash;
}

/* With a spread, the second half cancels the first, which takes the exact tier. */
static of_array random_matrix(void *memory, of_type type, of_shape shape, int spread) {
    static double values[MOST];
    int64_t count = shape.lengths[0] * shape.lengths[1];
    for (int64_t i = 0; i < count; i++) {
        int exponent = (int)(next_random() % (2 * spread + 1)) - spread;
        values[i] = spread && 2 * i > count ? -values[count - i]
                                            : ldexp((double)(int64_t)next_random(), exponent - 62);
    }
    of_array x = of_view(memory, type, shape, nullptr);
    must(OF_EVAL(nullptr, x, type == OF_INT32 ? "int32(v * 1e8)" : "v",
                 {"v", of_view(values, OF_FLOAT64, shape, nullptr)}));
    return x;
}

static bool print_digests(of_type type, int64_t rows, int64_t columns, int spread) {
    static double memory[4][MOST];
    of_array A = random_matrix(memory[0], type, OF_SHAPE(rows, columns), spread);
    of_array B = random_matrix(memory[1], type, OF_SHAPE(rows, columns), spread);
    of_array C = of_transpose(random_matrix(memory[2], type, OF_SHAPE(columns, rows), spread));
    of_binding bindings[] = {OF_BIND(A),
                             OF_BIND(B),
                             OF_BIND(C),
                             {"I", random_matrix(memory[3], OF_INT32, OF_SHAPE(rows, columns), 0)},
                             {"x", of_index(B, 0, 0)},
                             {"y", of_index(C, 1, 0)}};
    bool same = true;
    for (size_t i = 0; i < COUNT(formulas); i++) {
        must(of_set_threads(nullptr, 1));
        uint64_t alone = digest(formulas[i], bindings, COUNT(bindings));
        must(of_set_threads(nullptr, 0));
        set_odd_modes((int)i);
        bool agrees = digest(formulas[i], bindings, COUNT(bindings)) == alone;
        fesetenv(FE_DFL_ENV);
        printf("%016lx %s, %s, %ld x %ld, spread %d%s\n", alone, formulas[i], of_type_name(type),
               rows, columns, spread, agrees ? "" : ": changed by threads or modes");
        same &= agrees;
    }
    return same;
}

int main() {
    static const int64_t shapes[][2] = {{1, MOST}, {67, 131}, {3001, 3}, {500, 19}};
    if (of_sync(nullptr)) /* ONEFOLD_ISA names what this processor lacks */
        return 77;
    bool same = true;
    for (size_t i = 0; i < 4 * COUNT(shapes); i++)
        same &= print_digests(i % 2 ? OF_FLOAT64 : OF_FLOAT32, shapes[i / 4][0], shapes[i / 4][1],
                              i & 2 ? i % 2 ? 520 : 70 : 0);
    return !same;
}
