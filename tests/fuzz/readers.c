/* Gives arbitrary bytes to the command's readers. */
#include "numbers.h"

/* A second table reader, which cuts even short text among its threads. */
#define PIECE_BYTES 48
#define read_table read_table_in_pieces
#include "table.c" /* NOLINT(bugprone-suspicious-include) */
#undef read_table

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static value loaded(const uint8_t *data, size_t size) {
    return (value){.source = {"input", memcpy(calloc(size + PADDING, 1), data, size), size, false}};
}

static int64_t count_of(const of_array *x) {
    uint64_t count = 1;
    for (int axis = 0; axis < x->rank; axis++)
        count *= x->shape[axis];
    return (int64_t)count;
}

/* Every element lies in the input or in the reader's memory, or the sanitizer objects. */
static void check_reader(bool (*read)(value *), const uint8_t *data, size_t size) {
    value v = loaded(data, size);
    double total;
    if (read(&v) && count_of(&v.view)) {
        REQUIRE(count_of(&v.view) <= (int64_t)size);
        REQUIRE(!of_sum(nullptr, OF_SCALAR(total), v.view) || v.view.type == OF_UINT64);
    }
    release_value(&v);
}

static void check_pieces(const uint8_t *data, size_t size) {
    value whole = loaded(data, size), cut = loaded(data, size);
    bool read = read_table(&whole);
    REQUIRE(read_table_in_pieces(&cut) == read);
    const of_array *a = &whole.view, *b = &cut.view;
    REQUIRE(!read || (a->type == b->type && count_of(a) && count_of(a) == count_of(b) &&
                      !memcmp(a->data, b->data, count_of(a) * of_type_size(a->type))));
    release_value(&whole);
    release_value(&cut);
}

static void check_numbers(const uint8_t *data, size_t size) {
    value v = loaded(data, size);
    for (const char *at = v.source.bytes, *end; at < v.source.bytes + size; at++) {
        number n;
        if (!(end = read_number(at, &n)) || n.kind == TRUTH)
            continue;
        char *text = strndup(at, end - at);
        number_bits wanted = {.real = strtod(text, nullptr)};
        REQUIRE(n.as.whole == (n.kind == WHOLE ? strtoll(text, nullptr, 10) : wanted.whole));
        free(text);
    }
    release_value(&v);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_reader(read_file, data, size);
    check_reader(read_literal, data, size);
    check_pieces(data, size);
    check_numbers(data, size);
    return 0;
}
