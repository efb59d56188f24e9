#include "core/step.h"

void extend_walk(step *s, level along, int64_t length, const int64_t *strides) {
    walk *w = &s->walks[along];
    bool continues = w->count > 1;
    for (int i = 0; i < s->operand_count; i++)
        continues &=
            strides[i] == s->operands[i].stride[along][w->rank - 1] * w->length[w->rank - 1];
    if (!continues) {
        w->rank += w->count > 1;
        w->length[w->rank - 1] = 1;
        for (int i = 0; i < s->operand_count; i++)
            s->operands[i].stride[along][w->rank - 1] = strides[i];
    }
    w->length[w->rank - 1] *= length;
    w->count *= length;
}
