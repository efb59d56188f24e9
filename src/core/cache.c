#include "core/cache.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/hash.h"

static bool holds(const cache *c, int slot, const void *key, size_t key_bytes) {
    return c->slots[slot].key_bytes == key_bytes && !memcmp(c->slots[slot].key, key, key_bytes);
}

void *cache_find(cache *c, const void *key, size_t key_bytes) {
    if (c->latest >= c->count || !holds(c, c->latest, key, key_bytes)) {
        uint64_t hash = hash_bytes(0, key, key_bytes);
        for (c->latest = 0; c->latest < c->count; c->latest++)
            if (c->hashes[c->latest] == hash && holds(c, c->latest, key, key_bytes))
                break;
        if (c->latest == c->count)
            return nullptr;
    }
    c->slots[c->latest].used = ++c->clock;
    return c->slots[c->latest].entry;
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
