#include "core/cache.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/hash.h"

void *cache_find(cache *c, const void *key, size_t key_bytes) {
    uint64_t hash = hash_bytes(0, key, key_bytes);
    for (int i = 0; i < c->count; i++) {
        if (c->hashes[i] == hash && c->slots[i].key_bytes == key_bytes &&
            !memcmp(c->slots[i].key, key, key_bytes)) {
            c->slots[i].used = ++c->clock;
            return c->slots[i].entry;
        }
    }
    return nullptr;
}

static void vacate(cache *c, int slot) {
    c->destroy(c->slots[slot].entry);
    free(c->slots[slot].key);
}

of_status cache_add(cache *c, const void *key, size_t key_bytes, void *entry) {
    void *copy = malloc(key_bytes);
    if (!copy) {
        c->destroy(entry);
        return fail_out_of_memory(key_bytes);
    }
    int slot = 0;
    if (c->count < CACHE_ENTRIES) {
        slot = c->count++;
    } else {
        for (int i = 1; i < CACHE_ENTRIES; i++)
            slot = c->slots[i].used < c->slots[slot].used ? i : slot;
        vacate(c, slot);
    }
    c->hashes[slot] = hash_bytes(0, key, key_bytes);
    c->slots[slot].key = memcpy(copy, key, key_bytes);
    c->slots[slot].key_bytes = key_bytes;
    c->slots[slot].entry = entry;
    c->slots[slot].used = ++c->clock;
    return OF_OK;
}

void cache_clear(cache *c) {
    while (c->count)
        vacate(c, --c->count);
}
