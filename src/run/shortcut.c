#include "run/shortcut.h"

#include "core/variables.h"
#include "run/context.h"

static shortcut *slot_for(of_context *context, const formula *recipe, const of_array *arrays) {
    const of_array *x = &arrays[recipe->array_count > 1];
    uint64_t key = recipe->identity + ((x->rank ? x->shape[0] : 0) << 8) + (x->type << 4);
    return &context->shortcuts[(key * 0x9e3779b97f4a7c15 >> 32) * SHORTCUTS >> 32];
}

INLINE bool looks_like(const of_array *x, const of_array *known) {
    if (memcmp(&x->type, &known->type,
               offsetof(of_array, rank) + sizeof x->rank - offsetof(of_array, type)) != 0)
        return false;
    for (int axis = 0; axis < known->rank; axis++)
        if (x->shape[axis] != known->shape[axis] ||
            (x->strides[axis] != known->strides[axis] && x->shape[axis] > 1))
            return false;
    return true;
}

OUT_OF_LINE bool is_ordinary_memory(const of_array *arrays, int count, bool asks_driver) {
    for (const of_array *x = arrays; x < arrays + count; x++)
        if (!(x->flags & OF_LITERAL_) && (may_be_shadow((uintptr_t)x->data) ||
                                          (asks_driver && !gpu_is_ordinary_memory(x->data))))
            return false;
    return true;
}

plan *take_shortcut(of_context *context, const formula *recipe, of_array *arrays) {
    const shortcut *s = slot_for(context, recipe, arrays);
    if (s->identity != recipe->identity || s->plans_made != context->plans_made)
        return nullptr;
    const of_array *end = arrays + recipe->array_count;
    const known_array *known = s->arrays;
    for (const of_array *x = arrays; x < end; x++, known++) {
        uintptr_t address = (uintptr_t)x->data, distance = address - (uintptr_t)arrays->data;
        if (!looks_like(x, &known->view) || (address - known->lowest) & known->forbidden ||
            (distance + known->before < known->meeting && (distance || !known->is_output)))
            return nullptr;
    }
    bool asks_driver = gpu_may_hold_memory();
    if ((highest_shadow || asks_driver) &&
        !is_ordinary_memory(arrays, recipe->array_count, asks_driver))
        return nullptr;
    for (unsigned left = s->by_value; left; left &= left - 1)
        pass_by_value(&arrays[__builtin_ctz(left)]);
    return s->plan;
}

/* Finds how far a view reaches, in bytes, either way from its first element. */
static void measure_reach(const of_array *x, uint64_t *below, uint64_t *above) {
    extent size = {.end = size_of(x->type)}; /* one that is passed by value has address 0 */
    if (!(x->flags & BY_VALUE_FLAG))
        measure(x, &size, &(of_array){});
    *below = (uintptr_t)x->data - size.begin;
    *above = size.end - (uintptr_t)x->data;
}

void add_shortcut(of_context *context, const formula *recipe, const of_array *arrays, plan *p) {
    if (recipe->array_count > SHORTCUT_ARRAYS)
        return;
    shortcut *s = slot_for(context, recipe, arrays);
    s->identity = recipe->identity;
    s->plans_made = context->plans_made;
    s->plan = p;
    s->by_value = 0;
    uint64_t out_below, out_above, below, above;
    measure_reach(arrays, &out_below, &out_above);
    for (int i = 0; i < recipe->array_count; i++) {
        const of_array *x = &arrays[i];
        bool by_value = x->flags & BY_VALUE_FLAG;
        measure_reach(x, &below, &above);
        s->by_value |= (unsigned)by_value << i;
        s->arrays[i] = (known_array){
            .view = *x,
            .lowest = below + size_of(x->type),
            .forbidden = x->flags & OF_LITERAL_ ? 0 : -MOST_BYTES | (size_of(x->type) - 1),
            .before = above + out_below - 1,
            .meeting = by_value || !i ? 0 : above + out_below + below + out_above - 1,
            .is_output = x->data == arrays->data};
        s->arrays[i].view.flags &= ~BY_VALUE_FLAG;
    }
}
