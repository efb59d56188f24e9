#ifndef CORE_OVERLAP_H
#define CORE_OVERLAP_H

#include "core/array.h"

/* Whether two elements of a view share an address. A layout so tangled that a million steps do
 * not decide it counts as overlapping; slicing and transposing never make one. */
bool overlaps_itself(const of_array *x);

INLINE bool extents_meet(const extent *a, const extent *b) {
    return a->begin < b->end && b->begin < a->end;
}

#endif
