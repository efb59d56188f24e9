#include "plan/chunks.h"

#include <stdlib.h>

enum { MOST_CARRIED = 1 << 14 }; /* outputs; in the exact tier each takes up to 1 KiB */

/* Runs what follows at each axis of both walks. Those that a walk lacks have length 1 here. */
#define EACH_AXIS                                                                                  \
    for (level along = OUTPUTS; along <= TERMS; along++)                                           \
        for (int axis = 0; axis < OF_MAX_RANK; axis++)

/* From the first element to the last, or 0 if the operand runs backwards. */
static int64_t span_of(const step_operand *o, const per_axis *lengths) {
    int64_t span = 1;
    EACH_AXIS {
        if (o->stride[along][axis] < 0)
            return 0;
        span += (lengths->of[along][axis] - 1) * o->stride[along][axis];
    }
    return span;
}

bool goes_as_span(const step_operand *o, const per_axis *lengths) {
    int64_t count = 1, span = span_of(o, lengths);
    EACH_AXIS {
        count *= o->stride[along][axis] ? lengths->of[along][axis] : 1;
    }
    return span && span < count;
}

int64_t pack_strides(const step_operand *o, const per_axis *lengths, per_axis *strides) {
    if (goes_as_span(o, lengths)) {
        memcpy(strides, o->stride, sizeof *strides);
        return span_of(o, lengths) * size_of(o->type);
    }
    int64_t count = 1;
    *strides = (per_axis){};
    for (int64_t *next = strides->of[0]; next;) {
        int64_t least = INT64_MAX, length = 1;
        next = nullptr;
        EACH_AXIS {
            int64_t pace = llabs(o->stride[along][axis]);
            if (pace && pace < least && lengths->of[along][axis] > 1 && !strides->of[along][axis]) {
                least = pace;
                next = &strides->of[along][axis];
                length = lengths->of[along][axis];
            }
        }
        if (next)
            *next = count;
        count *= length;
    }
    return count * size_of(o->type);
}

static int last_long_axis(const int64_t *lengths) {
    int axis = OF_MAX_RANK - 1;
    while (axis && lengths[axis] == 1)
        axis--;
    return axis;
}

/* Halves the operand's slowest axis. It spares short ones if it can: cutting those would send other
 * operands many times, or carry sums of few terms. Long ones stay multiples of any alignment. */
static void halve(const step_operand *o, bool in_order, per_axis *lengths) {
    static const int64_t short_length[] = {[OUTPUTS] = 64, [TERMS] = 1024};
    int64_t *chosen = nullptr, best = 0;
    EACH_AXIS {
        int64_t *length = &lengths->of[along][axis], pace = llabs(o->stride[along][axis]);
        if (along == TERMS && in_order) /* so that each chunk is one stretch of the terms */
            pace = axis == last_long_axis(lengths->of[TERMS]) ? larger(pace, 1) : 0;
        int64_t merit = pace + (*length > short_length[along] ? INT64_MAX / 2 : 0);
        if (pace && *length > 1 && merit > best) {
            best = merit;
            chosen = length;
        }
    }
    int64_t grain = chosen && *chosen > 2L * ALIGNMENT ? ALIGNMENT : 1;
    if (chosen)
        *chosen = divide_up(*chosen, 2 * grain) * grain;
}

/* The largest of the travelling operands, if together they take over `bytes`. */
static const step_operand *find_excess(const step *s, const bool *travels, const per_axis *lengths,
                                       int64_t bytes) {
    const step_operand *largest = nullptr;
    int64_t most = 0;
    for (int i = 0; i < s->operand_count; i++) {
        int64_t own = travels[i] ? pack_strides(&s->operands[i], lengths, &(per_axis){}) : 0;
        bytes = larger(bytes - own, -1);
        largest = own > most ? &s->operands[i] : largest;
        most = larger(most, own);
    }
    return bytes < 0 ? largest : nullptr;
}

static int64_t count_chunks(const walk *w, const int64_t *lengths) {
    int64_t count = 1;
    for (int axis = 0; axis < w->rank; axis++)
        count *= divide_up(w->length[axis], lengths[axis]);
    return count;
}

chunking choose_chunking(const step *s, const bool *travels, int64_t bytes) {
    chunking all;
    EACH_AXIS {
        all.lengths.of[along][axis] =
            axis < s->walks[along].rank ? s->walks[along].length[axis] : 1;
    }
    per_axis whole = all.lengths;
    step_operand sums = *s->operands; /* one for each place in the outputs' walk */
    memset(sums.stride[TERMS], 0, sizeof sums.stride[TERMS]);
    int64_t most_carried = (int64_t)MOST_CARRIED * size_of(sums.type);
    for (bool too_wide = true; too_wide;) {
        memcpy(all.lengths.of[TERMS], whole.of[TERMS], sizeof whole.of[TERMS]);
        for (const step_operand *o; (o = find_excess(s, travels, &all.lengths, bytes));)
            halve(o, keeps_order(s), &all.lengths);
        all.counts[TERMS] = count_chunks(&s->walks[TERMS], all.lengths.of[TERMS]);
        too_wide = all.counts[TERMS] > 1 && s->kind != STEP_SCATTER &&
                   pack_strides(&sums, &all.lengths, &(per_axis){}) > most_carried;
        if (too_wide)
            halve(&sums, false, &all.lengths);
    }
    all.counts[OUTPUTS] = count_chunks(&s->walks[OUTPUTS], all.lengths.of[OUTPUTS]);
    return all;
}

chunk chunk_at(const step *s, const chunking *all, int64_t index) {
    int64_t rest[] = {[OUTPUTS] = index / all->counts[TERMS], [TERMS] = index % all->counts[TERMS]};
    chunk c = {.lengths = all->lengths,
               .resumes = rest[TERMS] > 0,
               .pauses = rest[TERMS] < all->counts[TERMS] - 1};
    for (level along = OUTPUTS; along <= TERMS; along++) {
        for (int axis = 0; axis < s->walks[along].rank; axis++) {
            int64_t whole = s->walks[along].length[axis], *length = &c.lengths.of[along][axis];
            int64_t count = divide_up(whole, *length);
            c.at.of[along][axis] = rest[along] % count * *length;
            *length = smaller(*length, whole - c.at.of[along][axis]);
            rest[along] /= count;
        }
    }
    return c;
}

int64_t offset_of_chunk(const step_operand *o, const chunk *c) {
    int64_t offset = 0;
    EACH_AXIS {
        offset += c->at.of[along][axis] * o->stride[along][axis];
    }
    return offset;
}

/* The walks keep their order, so that an output has one number in all the chunks that add to it. */
step step_for_chunk(const step *s, const bool *travels, const chunk *c, step_operand *operands) {
    step part = *s;
    part.operands = operands;
    part.carries = c->resumes || c->pauses;
    part.bins.by_rows = false;
    for (int i = 0; i < s->operand_count; i++) {
        step_operand *o = memcpy(&operands[i], &s->operands[i], sizeof *o);
        int64_t moved = offset_of_chunk(o, c) * size_of(o->type);
        o->misalignment = travels[i] ? 0 : (int)((o->misalignment + moved) & (ALIGNMENT - 1));
        per_axis strides;
        if (travels[i])
            pack_strides(o, &c->lengths, &strides);
        else
            memcpy(&strides, o->stride, sizeof strides);
        memset(o->stride, 0, sizeof o->stride);
        int kept[2] = {};
        EACH_AXIS {
            if (c->lengths.of[along][axis] > 1)
                o->stride[along][kept[along]++] = strides.of[along][axis];
        }
    }
    part.walks[OUTPUTS] = part.walks[TERMS] = (walk){.rank = 1, .count = 1, .length = {1}};
    EACH_AXIS {
        walk *w = &part.walks[along];
        if (c->lengths.of[along][axis] > 1) {
            w->length[w->count > 1 ? w->rank++ : 0] = c->lengths.of[along][axis];
            w->count *= c->lengths.of[along][axis];
        }
    }
    part.across_outputs =
        part.walks[OUTPUTS].count > 1 && (s->across_outputs || part.walks[TERMS].count == 1);
    return part;
}
