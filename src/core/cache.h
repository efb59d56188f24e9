/* A bounded table from byte strings to entries, which forgets the least recently used. */
#ifndef CORE_CACHE_H
#define CORE_CACHE_H

#include "onefold.h"

enum { CACHE_ENTRIES = 128 };

typedef struct cache {
    void (*destroy)(void *entry);
    int count, latest;
    uint64_t clock;
    uint64_t hashes[CACHE_ENTRIES];
    struct {
        void *key, *entry;
        size_t key_bytes;
        uint64_t used;
    } slots[CACHE_ENTRIES];
} cache;

/* An entry stays until CACHE_ENTRIES - 1 others have been found or added. */
void *cache_find(cache *c, const void *key, size_t key_bytes);
/* Copies the key and takes over the entry, even if it fails. */
of_status cache_add(cache *c, const void *key, size_t key_bytes, void *entry);
void cache_clear(cache *c);

#endif
