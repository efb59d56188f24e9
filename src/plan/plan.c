#include "plan/plan.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/hash.h"

/* Everything that a plan depends on. */
typedef struct {
    size_t length;
    uint64_t words[1 + MAX_NODES + MAX_OPERANDS * (1 + 2 * OF_MAX_RANK)];
} plan_key;

typedef struct cached_plan {
    plan_key key;
    uint64_t used;
    plan plan;
} cached_plan;

static void make_key(plan_key *key, const formula *recipe, const of_array *arrays, int place) {
    uint64_t *at = key->words;
    *at++ = (uint64_t)(uint32_t)place << 32 | recipe->length;
    for (const expression *e = recipe->expressions; e < recipe->expressions + recipe->length; e++)
        *at++ = (uint64_t)(uint32_t)e->b << 32 | e->a << 8 | e->operation;
    for (const of_array *x = arrays; x < arrays + recipe->operand_count; x++) {
        *at++ = (uint64_t)(x->flags & (OF_LITERAL_ | BY_VALUE)) << 32 |
                (uintptr_t)x->data % ALIGNMENT << 16 | x->rank << 8 | x->type;
        for (int axis = 0; axis < x->rank; axis++) {
            *at++ = x->shape[axis];
            *at++ = x->strides[axis];
        }
    }
    key->length = (at - key->words) * sizeof *at;
}

static of_status vacate(plan_cache *cache, int *slot) {
    if (cache->count < CACHED_PLANS) {
        if (!(cache->plans[cache->count] = malloc(sizeof(cached_plan))))
            return fail_out_of_memory(sizeof(cached_plan));
        *slot = cache->count++;
        return OF_OK;
    }
    *slot = 0;
    for (int i = 1; i < CACHED_PLANS; i++)
        if (cache->plans[i]->used < cache->plans[*slot]->used)
            *slot = i;
    gpu_discard(cache->plans[*slot]->plan.launch);
    return OF_OK;
}

of_status find_plan(plan_cache *cache, const formula *recipe, const of_array *arrays, int place,
                    plan **result) {
    plan_key key;
    make_key(&key, recipe, arrays, place);
    uint64_t hash = hash_bytes(0, key.words, key.length);
    int slot = 0;
    while (slot < cache->count &&
           (cache->hashes[slot] != hash ||
            memcmp(&cache->plans[slot]->key, &key, offsetof(plan_key, words) + key.length) != 0))
        slot++;
    if (slot == cache->count) {
        graph typed;
        TRY(build_graph(recipe, arrays, &typed));
        TRY(vacate(cache, &slot));
        cache->hashes[slot] = hash;
        *cache->plans[slot] = (cached_plan){.key = key};
        lower_graph(&typed, arrays, recipe->operand_count, &cache->plans[slot]->plan.step);
    }
    cache->plans[slot]->used = ++cache->clock;
    *result = &cache->plans[slot]->plan;
    return OF_OK;
}

void clear_plans(plan_cache *cache) {
    while (cache->count) {
        gpu_discard(cache->plans[--cache->count]->plan.launch);
        free(cache->plans[cache->count]);
    }
}
