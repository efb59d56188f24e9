/* Input far past each limit is refused, with little time or memory to do it in. */
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "support/suite.h"

enum { SECONDS = 2, BYTES = 32 << 20, LONGEST = 1 << 16 };

/* Too much time kills the process, and too much memory gives the wrong error. */
static int set_caps(void **) {
    struct rlimit time, memory;
    if (getrlimit(RLIMIT_CPU, &time) || getrlimit(RLIMIT_AS, &memory))
        return -1;
    time.rlim_cur = clock() / CLOCKS_PER_SEC + 1 + SECONDS;
    memory.rlim_cur = process_bytes("VmSize") + BYTES;
    return setrlimit(RLIMIT_CPU, &time) || setrlimit(RLIMIT_AS, &memory);
}

static char text[LONGEST + 1];
static double cells[4];

static of_status evaluate(const char *formula) {
    return OF_EVAL(context, OF_SCALAR(*cells), formula, {"x", OF_MATRIX(cells, 2, 2)});
}

/* It runs into memory that cannot be read, as if it had no end. */
TEST(text_without_end) {
    enum { READABLE = 2 * LONGEST };
    char *endless = mmap(nullptr, 2L * READABLE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(endless, READABLE, PROT_READ | PROT_WRITE), 0);
    for (const char *filler = "x1( "; *filler; filler++)
        assert_error(evaluate(memset(endless, *filler, READABLE)), OF_ERROR_FORMULA, "64 KiB");
}

TEST(nesting_as_deep_as_the_text_allows) {
    static const char *const openings[] = {"(",    "-",          "~",   "x**",         "abs(",
                                           "var(", "where(x,x,", "x@(", "sum(x,axis=("};
    for (size_t i = 0; i < COUNT(openings); i++) {
        for (char *end = text; end + strlen(openings[i]) < text + LONGEST;)
            end = stpcpy(end, openings[i]);
        assert_error(evaluate(text), OF_ERROR_FORMULA, i < COUNT(openings) - 1 ? "200" : "");
    }
}

TEST(as_many_operands_as_the_text_allows) {
    static const char *const terms[] = {"+max(x*%d)", "+x%d"};
    for (size_t kind = 0; kind < COUNT(terms); kind++) {
        char *end = stpcpy(text, "sum(x");
        for (int i = 0; end < text + LONGEST - 20; i++)
            end += sprintf(end, terms[kind], i);
        stpcpy(end, ")");
        assert_error(evaluate(text), OF_ERROR_FORMULA, kind ? "64" : "400");
    }
    assert_error(of_eval(context, OF_SCALAR(*cells), "1", &(of_binding){}, INT_MAX),
                 OF_ERROR_FORMULA, "64");
}

TEST(too_many_axes) {
    of_array x = OF_ARRAY(cells), made;
    for (int i = 0; i < 1000; i++)
        x = of_expand(x, 0);
    assert_error(of_sum(context, OF_SCALAR(*cells), x), OF_ERROR_SHAPE, "0 to 8");
    x = OF_ARRAY(cells);
    x.rank = INT_MAX;
    assert_error(of_sum(context, OF_SCALAR(*cells), x), OF_ERROR_SHAPE, "0 to 8");
    assert_error(of_alloc(context, &made, OF_INT8, (of_shape){.rank = INT_MAX}), OF_ERROR_SHAPE,
                 "0 to 8");
    char *end = stpcpy(text, "sum(x, axis=(0");
    while (end < text + LONGEST - 20)
        end = stpcpy(end, ",1");
    stpcpy(end, "))");
    assert_error(evaluate(text), OF_ERROR_FORMULA, "8");
}

static of_array repeated(of_shape shape) {
    return of_view(cells, OF_FLOAT64, shape, (int64_t[OF_MAX_RANK]){});
}

TEST(too_many_elements) {
    of_array column = repeated(OF_SHAPE(1L << 40, 1)), row = repeated(OF_SHAPE(1L << 40)), made;
    assert_error(of_sum(context, OF_SCALAR(*cells), repeated(OF_SHAPE(1L << 32, 1L << 32))),
                 OF_ERROR_ARGUMENT, "overflow");
    assert_error(
        OF_EVAL(context, OF_SCALAR(*cells), "sum(column * row)", OF_BIND(column), OF_BIND(row)),
        OF_ERROR_SHAPE, "");
    assert_error(OF_EVAL(context, OF_SCALAR(*cells), "sum(cumsum(row))", OF_BIND(row)),
                 OF_ERROR_MEMORY, "no memory");
    assert_error(of_upload(context, &made, row), OF_ERROR_MEMORY, "no memory");
}

/* To decide whether two of its elements meet is as hard as subset sum. */
TEST(an_output_too_tangled_to_check) {
    of_array out = {.data = cells, .type = OF_INT8, .rank = OF_MAX_RANK};
    for (int axis = 0; axis < OF_MAX_RANK; axis++) {
        out.shape[axis] = 30;
        out.strides[axis] = (1L << 46) + (32L << 5 * axis);
    }
    assert_error(of_copy(context, out, OF_VALUE(0)), OF_ERROR_ARGUMENT, "overlaps itself");
}

TEST(a_saved_total_of_any_length) {
    of_accumulator *a;
    unsigned char bytes[OF_MAX_SAVED_BYTES];
    size_t size;
    assert_ok(of_accumulator_create(&a));
    assert_ok(of_accumulator_save(context, a, bytes, &size));
    assert_error(of_accumulator_load(context, a, bytes, SIZE_MAX), OF_ERROR_ARGUMENT, "too many");
    assert_ok(of_accumulator_destroy(context, a));
}

#define CAPPED(name) cmocka_unit_test_setup(name, set_caps)
SUITE(CAPPED(text_without_end), CAPPED(nesting_as_deep_as_the_text_allows),
      CAPPED(as_many_operands_as_the_text_allows), CAPPED(too_many_axes), CAPPED(too_many_elements),
      CAPPED(an_output_too_tangled_to_check), CAPPED(a_saved_total_of_any_length))
