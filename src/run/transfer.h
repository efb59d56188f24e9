/* Stand-ins for arrays that a back end cannot use where they are. */
#ifndef RUN_TRANSFER_H
#define RUN_TRANSFER_H

#include "run/call.h"

/* A layout for x's elements that wastes no space: x's own if that wastes none, else a dense one
 * with the axes in the same order. Until it is given memory, its lowest byte is at address 0. */
typedef struct {
    of_array view;
    size_t bytes;
    bool mirror; /* the layout is x's own */
} twin;

twin twin_of(const of_array *x, const extent *size);
/* Gives its view. */
of_array settle_twin(twin *t, void *memory);
char *lowest_byte(const of_array *x);

/* Copies between an array at `home` and its twin at `place`. When this returns, host memory has
 * been read or written; GPU memory will be, in the order of the stream. */
of_status fill_twin(call *c, const twin *t, int place, const of_array *x, const location *home);
of_status empty_twin(call *c, const twin *t, int place, const of_array *x, const location *home,
                     unsigned how);

/* Copies bytes between two different places, with the same promise. */
of_status move_bytes(call *c, void *to, const location *target, const void *from,
                     const location *home, size_t bytes);

INLINE int place_of(const location *where) {
    return where->kind == MEMORY_DEVICE || where->kind == MEMORY_MANAGED ? where->gpu : HOST;
}

INLINE bool can_reach(int place, const location *where) {
    return where->kind == MEMORY_MANAGED || place_of(where) == place;
}

#endif
