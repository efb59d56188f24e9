#include "plan/program.h"

#include <stdlib.h>

#include "core/error.h"

static instruction translate(const program_writer *w, int x, int stored) {
    const node *n = &w->graph->nodes[x], *viewed = &w->graph->nodes[n->in[0]];
    bool own = w->cuts[x].treatment == INLINED || x == stored;
    if (x == w->cuts[stored].fused)
        return (instruction){.operation = OPERATION_TOTAL, .type = n->type};
    if (own && is_elementwise(n->operation))
        return (instruction){n->operation, n->type, {n->in[0], n->in[1], n->in[2]}, 0, 0};
    if (own && viewed->operation == OPERATION_CONSTANT)
        return (instruction){
            .operation = OPERATION_CONSTANT, .type = n->type, .detail = viewed->detail};
    return (instruction){.operation = OPERATION_INPUT, .type = n->type, .detail = x};
}

static void list_once(const program_writer *w, int x, int *count) {
    if (x && !w->places[x]) {
        w->places[x] = 1;
        w->listed[(*count)++] = x;
    }
}

static int by_number(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static int arity_of(const instruction *i) {
    return is_elementwise(i->operation) ? operations[i->operation].arity : 0;
}

/* Going backwards, a value gets a slot at its last use and gives it up where it is made. */
static void assign_slots(program *p, int *vacant) {
    int vacancies = 0;
    for (int i = 0; i < p->length; i++)
        p->code[i].slot = -1;
    for (int i = 0; i < 2; i++)
        if (p->code[p->results[i]].slot < 0)
            p->code[p->results[i]].slot = p->slots++;
    for (int at = p->length - 1; at >= 0; at--) {
        for (int i = 0; i < arity_of(&p->code[at]); i++) {
            instruction *operand = &p->code[p->code[at].in[i]];
            if (operand->slot < 0)
                operand->slot = vacancies ? vacant[--vacancies] : p->slots++;
        }
        vacant[vacancies++] = p->code[at].slot;
    }
}

of_status write_program(const program_writer *w, int first, int second, int stored, program *p,
                        bool *can_fault) {
    int count = 0;
    list_once(w, first, &count);
    list_once(w, second, &count);
    for (int at = 0; at < count; at++) {
        instruction i = translate(w, w->listed[at], stored);
        for (int k = 0; k < MAX_ARITY; k++)
            list_once(w, i.in[k], &count);
    }
    qsort(w->listed, count, sizeof *w->listed, by_number);
    if (!(p->code = calloc(larger(count, 1), sizeof *p->code)))
        return fail_out_of_memory(count * sizeof *p->code);

    for (p->length = 0; p->length < count; p->length++) {
        int x = w->listed[p->length];
        instruction i = translate(w, x, stored);
        for (int k = 0; k < MAX_ARITY; k++)
            i.in[k] = w->places[i.in[k]];
        *can_fault |= is_elementwise(i.operation) && w->graph->nodes[x].can_fault;
        p->code[w->places[x] = p->length] = i;
    }
    p->results[0] = w->places[first];
    p->results[1] = w->places[second];
    for (int at = 0; at < count; at++)
        w->places[w->listed[at]] = 0;
    assign_slots(p, w->listed);
    return OF_OK;
}
