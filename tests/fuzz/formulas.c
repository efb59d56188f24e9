/* A libFuzzer target for the parser and the planner. An input is a formula, then optionally "$" and
 * the bytes that choose its arrays. */
#include <ctype.h>
#include <string.h>

#include "arrays.h"

enum { ARRAYS = 5, BINDINGS = ARRAYS + 2, MOST_AXES = 3 };

/* The same values in two layouts. */
typedef struct {
    owned_array arrays[ARRAYS];
    of_binding bindings[BINDINGS];
} inputs;

typedef struct {
    of_context *context;
    const char *formula;
    choices choices;
    inputs dense, scattered;
} trial;

static int64_t choose_length(choices *from) {
    static const int lengths[] = {3, 2, 4, 1, 0, 5, 8, 17};
    return lengths[choose(from, 8)];
}

/* Most lengths are the common ones, so that most shapes fit together. */
static of_shape choose_shape(choices *from, int usual_rank, const int64_t *common) {
    of_shape shape = {.rank = (usual_rank + choose(from, MOST_AXES + 1)) % (MOST_AXES + 1)};
    for (int axis = 0; axis < shape.rank; axis++) {
        int kind = choose(from, 8);
        shape.lengths[axis] = kind == 7   ? choose_length(from)
                              : kind == 6 ? 1
                                          : common[shape.rank - 1 - axis];
    }
    return shape;
}

static void choose_inputs(trial *t) {
    static const char *const names[ARRAYS] = {"a", "b", "A", "B", "C"};
    static const int usual_ranks[ARRAYS] = {1, 1, 2, 2, 3};
    choices *from = &t->choices;
    int64_t common[MOST_AXES];
    for (int axis = 0; axis < MOST_AXES; axis++)
        common[axis] = choose_length(from);
    of_type types[ARRAYS];
    for (int i = 0; i < ARRAYS; i++)
        types[i] = choose_type(from);
    for (int i = 0; i < ARRAYS; i++) {
        owned_array *scattered = &t->scattered.arrays[i], *dense = &t->dense.arrays[i];
        *scattered =
            scattered_array(from, types[i], choose_shape(from, usual_ranks[i], common), true);
        fill(from, t->context, scattered);
        *dense = dense_copy(scattered);
        t->scattered.bindings[i] = (of_binding){names[i], scattered->view};
        t->dense.bindings[i] = (of_binding){names[i], dense->view};
    }
    int number = (int8_t)(choose(from, 256) + 2);
    t->dense.bindings[ARRAYS] = (of_binding){"k", OF_VALUE(number)};
    t->dense.bindings[ARRAYS + 1] = (of_binding){"v", OF_VALUE(number / 3.0)};
    for (int i = ARRAYS; i < BINDINGS; i++)
        t->scattered.bindings[i] = t->dense.bindings[i];
}

static of_status with_sentence(of_status status, const char *start) {
    size_t length = strlen(start);
    REQUIRE(!status || (strncmp(of_error(), start, length) == 0 && of_error()[length]));
    return status;
}

static of_status evaluate(trial *t, of_array out, const inputs *from) {
    return with_sentence(of_eval(t->context, out, t->formula, from->bindings, BINDINGS),
                         "of_eval: ");
}

static of_status explain(trial *t, of_array out) {
    char *text = nullptr;
    of_status status = with_sentence(
        of_explain(t->context, &text, out, t->formula, t->scattered.bindings, BINDINGS),
        "of_explain: ");
    REQUIRE(status ? !text : text && strlen(text));
    free(text);
    return status;
}

static bool is_refusal(of_status status) {
    return status && status != OF_ERROR_OVERFLOW && status != OF_ERROR_DIVISION;
}

static bool is_in_name(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static bool mentions(const char *formula, char name) {
    for (const char *c = formula; *c; c++)
        if (*c == name && (c == formula || !is_in_name(c[-1])) && !is_in_name(c[1]))
            return true;
    return false;
}

/* Evaluates into the first input that is like the output. This spoils that input. */
static void check_in_place(trial *t, const owned_array *expected, of_status expected_status) {
    const of_array *out = &expected->view;
    for (owned_array *x = t->dense.arrays; x < t->dense.arrays + ARRAYS; x++) {
        if (x->view.type != out->type || x->view.rank != out->rank ||
            memcmp(x->view.shape, out->shape, out->rank * sizeof *out->shape) != 0)
            continue;
        owned_array before = dense_copy(x);
        REQUIRE(evaluate(t, x->view, &t->dense) == expected_status);
        if (expected_status == OF_OK)
            REQUIRE(have_same_bytes(x, expected));
        else if (mentions(t->formula, t->dense.bindings[x - t->dense.arrays].name[0]))
            REQUIRE(have_same_bytes(x, &before));
        free(before.memory);
        return;
    }
}

/* Checks what holds for any output, right or wrong. */
static of_status check_output(trial *t, of_type type, of_shape shape) {
    owned_array dense = dense_array(type, shape);
    owned_array scattered = scattered_array(&t->choices, type, shape, false);
    of_status explained = explain(t, scattered.view);
    REQUIRE(is_blank(&scattered));

    of_status status = evaluate(t, dense.view, &t->dense);
    REQUIRE(evaluate(t, scattered.view, &t->scattered) == status);
    REQUIRE(explained == status || (explained == OF_OK && !is_refusal(status)));
    if (is_refusal(status))
        REQUIRE(is_blank(&dense) && is_blank(&scattered));
    if (status == OF_OK) {
        owned_array gathered = dense_copy(&scattered);
        REQUIRE(have_same_bytes(&dense, &gathered));
        free(gathered.memory);
    }
    blank_elements(&scattered);
    REQUIRE(is_blank(&scattered));

    check_in_place(t, &dense, status);
    free(dense.memory);
    free(scattered.memory);
    return status;
}

static void check_formula(trial *t) {
    of_type type;
    of_shape shape;
    of_status status =
        with_sentence(of_result(t->context, &type, &shape, t->formula, t->dense.bindings, BINDINGS),
                      "of_result: ");
    if (status) {
        REQUIRE(check_output(t, OF_FLOAT64, (of_shape){}) == status);
        return;
    }
    REQUIRE(type >= OF_INT8 && type <= OF_BOOL && shape.rank >= 0 && shape.rank <= MOST_AXES);
    switch (choose(&t->choices, 8)) {
    case 7:
        shape.lengths[shape.rank++] = 2;
        REQUIRE(check_output(t, type, shape) == OF_ERROR_SHAPE);
        break;
    case 6:
    case 5:
        status = check_output(t, choose_type(&t->choices), shape);
        REQUIRE(!is_refusal(status) || status == OF_ERROR_TYPE);
        break;
    default: REQUIRE(!is_refusal(check_output(t, type, shape)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *end = data + size, *mark = memchr(data, '$', size);
    char *formula = strndup((const char *)data, (mark ? mark : end) - data);
    REQUIRE(formula);

    /* A new context has no cached plans, so a failing input also fails alone. */
    trial t = {.formula = formula, .choices = {mark ? mark + 1 : end, end}};
    REQUIRE(of_open(&t.context, "cpu") == OF_OK && of_set_threads(t.context, 1) == OF_OK);
    choose_inputs(&t);
    check_formula(&t);

    for (int i = 0; i < ARRAYS; i++) {
        free(t.dense.arrays[i].memory);
        free(t.scattered.arrays[i].memory);
    }
    REQUIRE(of_close(t.context) == OF_OK);
    free(formula);
    return 0;
}
