/* Solves Poisson's equation on a line by conjugate gradients, on the CPU and a GPU side by side.
 * The method magnifies any difference in rounding, yet every iterate has the same bits on both. */
#include <onefold.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 500 };
enum { MATRIX, INDEX, SOLUTION, RESIDUAL, DIRECTION, PRODUCT, STEP, SQUARES, VARIABLES };

/* All variables, the scalars too, stay on the context's device. */
typedef struct {
    of_context *context;
    of_binding variables[VARIABLES];
} solver;

static void must(of_status status) {
    if (status) {
        fprintf(stderr, "%s\n", of_error());
        exit(1);
    }
}

static void declare(solver *s, int variable, const char *name, of_shape shape) {
    s->variables[variable].name = name;
    must(of_alloc(s->context, &s->variables[variable].array, OF_FLOAT64, shape));
}

static void assign(solver *s, int variable, const char *formula) {
    must(of_eval(s->context, s->variables[variable].array, formula, s->variables, VARIABLES));
}

static double fetch(solver *s, const char *formula) {
    double number;
    must(of_eval(s->context, OF_SCALAR(number), formula, s->variables, VARIABLES));
    return number;
}

/* The system is 2 x[i] - x[i - 1] - x[i + 1] = 6 i, for i from 1. The first guess is x = 0. */
static void start(solver *s) {
    declare(s, MATRIX, "A", OF_SHAPE(POINTS, POINTS));
    declare(s, INDEX, "i", OF_SHAPE(POINTS));
    declare(s, SOLUTION, "x", OF_SHAPE(POINTS));
    declare(s, RESIDUAL, "r", OF_SHAPE(POINTS));
    declare(s, DIRECTION, "p", OF_SHAPE(POINTS));
    declare(s, PRODUCT, "Ap", OF_SHAPE(POINTS));
    declare(s, STEP, "alpha", (of_shape){});
    declare(s, SQUARES, "rr", (of_shape){});

    int indices[POINTS];
    for (int i = 0; i < POINTS; i++)
        indices[i] = i + 1;
    must(of_copy(s->context, s->variables[INDEX].array, OF_ARRAY(indices)));
    must(OF_EVAL(s->context, s->variables[MATRIX].array, "2*(i == j) - (abs(i - j) == 1)",
                 {"i", of_expand(OF_ARRAY(indices), 1)}, {"j", OF_ARRAY(indices)}));
    assign(s, RESIDUAL, "6*i");
    assign(s, DIRECTION, "r");
    assign(s, SQUARES, "r @ r");
}

static void iterate(solver *s) {
    assign(s, PRODUCT, "A @ p");
    assign(s, STEP, "rr / (p @ Ap)");
    assign(s, SOLUTION, "x + alpha*p");
    assign(s, RESIDUAL, "r - alpha*Ap");
    assign(s, DIRECTION, "r + (r @ r) / rr * p");
    assign(s, SQUARES, "r @ r");
}

static bool have_same_bits(solver *a, solver *b) {
    uint64_t first[POINTS], second[POINTS];
    must(of_copy(a->context, of_view(first, OF_FLOAT64, OF_SHAPE(POINTS), nullptr),
                 a->variables[SOLUTION].array));
    must(of_copy(b->context, of_view(second, OF_FLOAT64, OF_SHAPE(POINTS), nullptr),
                 b->variables[SOLUTION].array));
    return memcmp(first, second, sizeof first) == 0;
}

/* Compares x with the known solution, and frees the solver. */
static bool finish(solver *s, int iterations) {
    double error = fetch(s, "max(abs(x / (i * ((max(i) + 1)**2 - i**2)) - 1))");
    printf("%s: conjugate gradients took %d iterations, to a relative error of %.3g\n",
           of_last_call(s->context).gpu < 0 ? "CPU" : "GPU", iterations, error);
    for (int variable = 0; variable < VARIABLES; variable++)
        must(of_free(s->context, &s->variables[variable].array));
    must(of_close(s->context));
    return error < 1e-10;
}

int main() {
    solver cpu, gpu;
    must(of_open(&cpu.context, "cpu"));
    start(&cpu);
    bool has_gpu = of_open(&gpu.context, "cuda") == OF_OK;
    if (has_gpu)
        start(&gpu);
    else
        printf("Solving on the CPU alone. %s\n", of_error());

    int iterations = 0, differences = 0;
    for (; iterations < 2 * POINTS && fetch(&cpu, "sqrt(rr)") > 1e-8; iterations++) {
        iterate(&cpu);
        if (has_gpu) {
            iterate(&gpu);
            differences += !have_same_bits(&cpu, &gpu);
        }
    }

    bool solved = finish(&cpu, iterations);
    if (has_gpu) {
        solved &= finish(&gpu, iterations);
        printf("GPU: %d iterates differ from the CPU's in any bit\n", differences);
    }
    return solved && !differences ? 0 : 1;
}
