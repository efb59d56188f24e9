#include "run/shortcut.h"

#include <stdlib.h>

#include "core/variables.h"
#include "run/context.h"

static shortcut *slot_for(of_context *context, const formula *recipe, const of_array *arrays) {
    const of_array *x = &arrays[recipe->array_count > 1];
    uint64_t key = recipe->identity + ((x->rank ? x->shape[0] : 0) << 8) + (x->type << 4);
    return &context->shortcuts[(key * 0x9e3779b97f4a7c15 >> 32) * SHORTCUTS >> 32];
}

static bool looks_like(const of_array *x, const of_array *known) {
    if (x->type != known->type || x->flags != known->flags || x->rank != known->rank)
        return false;
    for (int axis = 0; axis < x->rank; axis++)
        if (x->shape[axis] != known->shape[axis] ||
            (x->strides[axis] != known->strides[axis] && x->shape[axis] > 1))
            return false;
    return true;
}

static bool is_ordinary(const of_array *x, const known_array *known, bool asks_driver) {
    uintptr_t address = (uintptr_t)x->data;
    location home;
    return address > known->below && address < (uintptr_t)MOST_BYTES &&
           !(address & known->misalignment) && !may_be_shadow(address) &&
           (!asks_driver || (!gpu_locate(x->data, "", &home) && home.kind == MEMORY_HOST));
}

plan *take_shortcut(of_context *context, const formula *recipe, of_array *arrays) {
    const shortcut *s = slot_for(context, recipe, arrays);
    if (s->identity != recipe->identity || s->plans_made != context->plans_made)
        return nullptr;
    bool asks_driver = gpu_may_hold_memory();
    uintptr_t out = (uintptr_t)arrays->data;
    for (int i = 0; i < recipe->array_count; i++) {
        const of_array *x = &arrays[i];
        const known_array *known = &s->arrays[i];
        uintptr_t address = (uintptr_t)x->data;
        if (!looks_like(x, &known->view) ||
            (!(x->flags & OF_LITERAL_) && !is_ordinary(x, known, asks_driver)))
            return nullptr;
        bool meets = address - known->below < out + s->arrays->above &&
                     out - s->arrays->below < address + known->above;
        if (meets && !known->by_value && !(known->is_output && address == out))
            return nullptr;
    }
    for (int i = 1; i < recipe->array_count; i++)
        if (s->arrays[i].by_value)
            pass_by_value(&arrays[i]);
    return s->plan;
}

void add_shortcut(of_context *context, const formula *recipe, const of_array *arrays, plan *p) {
    if (recipe->array_count > SHORTCUT_ARRAYS)
        return;
    shortcut *s = slot_for(context, recipe, arrays);
    s->identity = recipe->identity;
    s->plans_made = context->plans_made;
    s->plan = p;
    for (int i = 0; i < recipe->array_count; i++) {
        const of_array *x = &arrays[i];
        known_array *known = &s->arrays[i];
        *known = (known_array){.view = *x,
                               .above = size_of(x->type),
                               .misalignment = size_of(x->type) - 1,
                               .by_value = x->flags & BY_VALUE_FLAG,
                               .is_output = x->data == arrays->data};
        known->view.flags &= ~BY_VALUE_FLAG;
        for (int axis = 0; axis < x->rank; axis++) {
            int64_t span = x->shape[axis] > 1 ? (x->shape[axis] - 1) * x->strides[axis] : 0;
            *(span < 0 ? &known->below : &known->above) += llabs(span) * size_of(x->type);
        }
    }
}
