#include "total/total.h"

#include "core/error.h"

enum { TOP = TOTAL_LIMBS - 1 };

static void carry_all(total *t) {
    for (int k = 0; k < TOP; k++) {
        t->limbs[k + 1] += t->limbs[k] >> 32;
        t->limbs[k] = (uint32_t)t->limbs[k];
    }
}

bool take_sign(total *t) {
    if (t->limbs[TOP] >= 0)
        return false;
    for (int k = 0; k < TOTAL_LIMBS; k++)
        t->limbs[k] = -t->limbs[k];
    carry_all(t);
    return true;
}

/* The limbs of a total that is not finite mean nothing, and would depend on the device. */
of_status settle_total(total *t) {
    if (t->flags & SAW_NAN || (t->flags & SAW_PLUS_INFINITY && t->flags & SAW_MINUS_INFINITY))
        t->flags = SAW_NAN;
    if (t->flags & (SAW_NAN | SAW_PLUS_INFINITY | SAW_MINUS_INFINITY))
        *t = (total){.flags = t->flags | SAW_ANY_TERM | SAW_OTHER_THAN_MINUS_ZERO};
    carry_all(t);
    if (t->limbs[TOP] >= -(1 << 30) && t->limbs[TOP] < 1 << 30)
        return OF_OK;
    return fail(OF_ERROR_OVERFLOW, "the total would be past 2^2110, which is more than an "
                                   "accumulator holds; scale the terms down");
}

static void add_double(total *t, int64_t bits) {
    scalar value = scalar_of_bits(OF_FLOAT64, bits);
    t->flags |= exact_add(total_form(OF_FLOAT64), t->limbs, value, float64_scalar(1));
}

void add_record(total *t, const record *r) {
    int base = exact_base(total_form(OF_FLOAT64));
    t->flags |= r->kind == RECORD_EMPTY ? 0 : SAW_ANY_TERM;
    if (r->kind == RECORD_DOUBLES) {
        add_double(t, r->words[0]);
        if ((uint64_t)r->words[1] << 1)
            add_double(t, r->words[1]);
    } else if (r->kind == RECORD_INTEGER) {
        t->flags |= SAW_OTHER_THAN_MINUS_ZERO;
        for (int k = 0; k < 5; k++)
            t->limbs[k - base / 32] += (uint32_t)(r->words[k / 2] >> k % 2 * 32);
        t->limbs[5 - base / 32] += r->words[2] >> 32;
    } else if (r->kind == RECORD_LIMBS) {
        t->flags |= r->flags;
        for (int k = 0; k < r->count; k++)
            t->limbs[k + (r->base - base) / 32] += r->words[k];
    }
}

void add_total(total *t, const total *other) {
    t->flags |= other->flags;
    for (int k = 0; k < TOTAL_LIMBS; k++)
        t->limbs[k] += other->limbs[k];
}

static scalar round_to_integer(total t, of_type type, unsigned *faults) {
    bool negative = take_sign(&t);
    const int64_t *units = t.limbs - exact_base(total_form(type)) / 32;
    int64_t below = units[-1] & INT32_MAX,
            above = t.flags & (SAW_NAN | SAW_PLUS_INFINITY | SAW_MINUS_INFINITY);
    for (const int64_t *limb = t.limbs; limb < units - 1; limb++)
        below |= *limb;
    for (const int64_t *limb = units + 2; limb < t.limbs + TOTAL_LIMBS; limb++)
        above |= *limb;
    *faults |= above ? FAULT_RANGE : 0;
    uint128 whole =
        ((uint128)units[1] << 32 | units[0]) + (units[-1] >> 31 && (below || units[0] & 1));
    return finish_integer((fold_form){FOLD_SUM, OF_INT64, false, 2, type},
                          (partial){.low = negative ? -whole : whole}, faults);
}

scalar round_total(total t, of_type type, unsigned *faults) {
    if (!is_float(type))
        return round_to_integer(t, type, faults);
    return exact_round(total_form(type), t.limbs, t.flags ? t.flags : SAW_OTHER_THAN_MINUS_ZERO, 0);
}
