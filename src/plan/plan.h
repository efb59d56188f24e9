/* A plan is all that can be worked out before the data is known. Each context caches its plans. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "cuda/gpu.h"
#include "plan/lower.h"

typedef struct {
    step step;
    launch *launch; /* made by the first run on a GPU */
} plan;

enum { CACHED_PLANS = 128 };

typedef struct {
    int count;
    uint64_t clock;
    uint64_t hashes[CACHED_PLANS];
    struct cached_plan *plans[CACHED_PLANS];
} plan_cache;

/* The plan stays valid until CACHED_PLANS - 1 others have been asked for. */
of_status find_plan(plan_cache *cache, const formula *recipe, const of_array *arrays, int place,
                    plan **result);
void clear_plans(plan_cache *cache);

#endif
