/* For cache keys and for noticing damage; no defence against someone who means harm. */
#ifndef CORE_HASH_H
#define CORE_HASH_H

#include "math/portable.h"

/* Each step is a bijection of the state, so changing one word always changes the hash. */
INLINE uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count) {
    for (size_t at = 0; at < count; at += 8) {
        uint64_t word = 0;
        if (count - at >= 8)
            memcpy(&word, (const char *)bytes + at, 8);
        else
            memcpy(&word, (const char *)bytes + at, count - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash + count;
}

#endif
