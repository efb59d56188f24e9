/* Elementwise work before a fold is inlined into its pass. Work that follows a fold, on as many
 * elements as that has results, joins the pass too, unless something else needs those results. */
#include "plan/cut.h"

#include <stdlib.h>

#include "core/error.h"

enum { SHARED = -1 };

typedef struct {
    int users;
    bool follows_fold;
    bool computes;       /* it is more than a converted leaf */
    bool feeds_elements; /* some user differs from element to element */
    int owner;           /* the node in whose pass all its users follow the fold, or SHARED */
} usage;

static bool as_many(const node *a, const node *b) {
    return count_over(&a->shape, ~0U) == count_over(&b->shape, ~0U);
}

static void survey(const graph *g, int root, usage *uses) {
    uses[root].users = 1;
    for (int x = root; x; x--) {
        for (int i = 0; i < MAX_ARITY && uses[x].users; i++) {
            uses[g->nodes[x].in[i]].users++;
            uses[g->nodes[x].in[i]].feeds_elements |= !g->nodes[x].uniform;
        }
    }
    for (int x = 1; x <= root; x++) {
        const node *n = &g->nodes[x];
        uses[x].follows_fold = is_total(g, n);
        for (int i = 0; i < MAX_ARITY && is_elementwise(n->operation); i++) {
            const node *in = &g->nodes[n->in[i]];
            uses[x].follows_fold |=
                uses[n->in[i]].follows_fold && as_many(n, in) && !ends_pass(g, in);
            uses[x].computes |= uses[n->in[i]].computes || n->operation != OPERATION_CONVERT;
        }
    }
}

/* Gives the node whose pass this one joins; that may be itself. It is stored if it gets a fold. */
static int join_pass(const graph *g, int x, const usage *uses, cut *cuts) {
    const node *n = &g->nodes[x];
    int owner = uses[x].owner;
    if (owner <= 0 || ends_pass(g, n) || cuts[owner].fused || !as_many(n, &g->nodes[owner]))
        owner = x;
    if (n->operation == OPERATION_VIEW) {
        bool alone = uses[n->in[0]].users == 1;
        cuts[alone ? owner : n->in[0]] = (cut){STORED, alone ? x : n->in[0]};
    }
    return owner;
}

of_status cut_graph(const graph *g, int root, cut *cuts) {
    usage *uses = calloc(root + 1, sizeof *uses);
    if (!uses)
        return fail_out_of_memory(root * sizeof *uses);
    survey(g, root, uses);
    cuts[root].treatment = STORED;
    for (int x = root, precomputed = 0; x; x--) {
        const node *n = &g->nodes[x];
        if (!uses[x].users)
            continue;
        int owner = uses[x].follows_fold ? join_pass(g, x, uses, cuts) : SHARED;
        for (const int *in = n->in; in < n->in + MAX_ARITY; in++)
            uses[*in].owner = !uses[*in].owner || uses[*in].owner == owner ? owner : SHARED;
        if (n->uniform && uses[x].computes && uses[x].feeds_elements &&
            precomputed++ < MAX_PRECOMPUTED)
            cuts[x].treatment = PRECOMPUTED;
    }
    free(uses);
    return OF_OK;
}
