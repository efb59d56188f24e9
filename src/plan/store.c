#include "plan/store.h"

enum { MOST_VACANCIES = 16 }; /* further ones are forgotten */

typedef struct {
    int count;
    const pass *of[MOST_VACANCIES];
} vacancies;

static int64_t result_bytes(const pass *maker) {
    return aligned_bytes(operand_bytes(&maker->step, maker->step.operands));
}

static size_t find_place(plan *p, vacancies *vacant, int64_t bytes) {
    for (int i = 0; i < vacant->count; i++) {
        const pass *earlier = vacant->of[i];
        if (result_bytes(earlier) == bytes) {
            vacant->of[i] = vacant->of[--vacant->count];
            return earlier->store_offset;
        }
    }
    size_t end = p->stored_bytes;
    p->stored_bytes = smaller((int64_t)end + bytes, MOST_BYTES); /* which no machine has */
    return end;
}

/* The pass whose stored result this operand is, if any. */
static pass *maker_of(const plan *p, int reader, int operand) {
    source from = p->passes[reader].sources[operand];
    return from.kind == FROM_STORE ? &p->passes[from.which] : nullptr;
}

void lay_out_store(plan *p) {
    vacancies vacant = {};
    for (int at = p->precomputing; at < p->count; at++)
        for (int i = 1; i < p->passes[at].step.operand_count; i++)
            if (maker_of(p, at, i))
                maker_of(p, at, i)->last_reader = at;
    for (int at = p->precomputing; at < p->count - 1; at++) {
        p->passes[at].store_offset = find_place(p, &vacant, result_bytes(&p->passes[at]));
        for (int i = 1; i < p->passes[at].step.operand_count; i++) {
            pass *maker = maker_of(p, at, i);
            if (maker && maker->last_reader == at && vacant.count < MOST_VACANCIES) {
                maker->last_reader = 0; /* it may be two of the operands */
                vacant.of[vacant.count++] = maker;
            }
        }
    }
}
