/* Questions about views. All but check_array and measure expect a view that passed check_array. */
#ifndef CORE_ARRAY_H
#define CORE_ARRAY_H

#include "core/type.h"
#include "onefold.h"

/* No machine addresses more, and sums of such offsets cannot overflow. */
#define MOST_BYTES ((int64_t)1 << 57)

/* What is wrong with a view. One that is OF_BROKEN_ keeps this in private_, and the two numbers
 * of its sentence in shape. */
typedef enum {
    FLAWLESS,
    FLAW_TYPE,
    FLAW_RANK,
    FLAW_LENGTH,
    FLAW_SIZE,
    FLAW_NULL,
    FLAW_ALIGNMENT,
    FLAW_ROOM,
    FLAW_AXIS,
    FLAW_INDEX,
    FLAW_STEP,
    FLAW_RESHAPE_COUNT,
    FLAW_RESHAPE_COPY
} flaw;

/* A view's elements lie in the bytes from begin up to end. */
typedef struct {
    int64_t count;
    uintptr_t begin, end;
} extent;

of_array broken_view(flaw what, int64_t first, int64_t second);
/* Fills *size, or says what is wrong in *broken and returns false. */
bool measure(const of_array *x, extent *size, of_array *broken);
of_status check_array(const of_array *x, const char *name, extent *size);

of_shape shape_of(const of_array *x);
bool same_shape(const of_shape *a, const of_shape *b);
/* Whether two views of one shape step through their elements alike. */
bool same_strides(const of_array *a, const of_array *b);
/* The axes from the smallest absolute stride to the largest; later axes first among equals. */
void order_axes(const of_array *x, int order[OF_MAX_RANK]);

typedef struct {
    char text[OF_MAX_RANK * 22 + 4];
} shape_text;
shape_text print_shape(const of_shape *shape); /* "(2, 3)" */

#endif
