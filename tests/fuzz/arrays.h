/* Small arrays whose types, layouts and values follow from a fuzzer's bytes. */
#ifndef FUZZ_ARRAYS_H
#define FUZZ_ARRAYS_H

#include <onefold.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s does not hold. The latest error is: %s\n",          \
                            __FILE__, __LINE__, #condition, of_error()),                           \
                    abort()))

typedef struct {
    const uint8_t *next, *end;
} choices;

/* A number below count; 0 once the bytes have run out, so 0 should stand for the usual. */
int choose(choices *from, int count);
of_type choose_type(choices *from);

/* A view and its allocation, which ends with the last element so that ASan sees a stray access. */
typedef struct {
    of_array view;
    uint8_t *memory; /* release it with free */
    size_t bytes;
} owned_array;

/* Both are blank. With may_repeat, strides may be 0. */
owned_array dense_array(of_type type, of_shape shape);
owned_array scattered_array(choices *from, of_type type, of_shape shape, bool may_repeat);

void fill(choices *from, of_context *context, owned_array *array);
owned_array dense_copy(const owned_array *array);
bool have_same_bytes(const owned_array *a, const owned_array *b);

bool is_blank(const owned_array *array);
void blank_elements(owned_array *array);

#endif
