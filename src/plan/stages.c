/* The folds must take the same axes of the same shape, and each total must be used only in its own
 * row. The result has an element for each term, or one for each row. */
#include "plan/stages.h"

enum { AMONG_TERMS = 1, IN_RESULT = 2 };

static bool has_lengths_of(const of_shape *a, const of_shape *b) {
    for (int axis = 0; axis < OF_MAX_RANK; axis++)
        if (length_of(a, axis) != length_of(b, axis))
            return false;
    return true;
}

static bool folds_alike(const graph *g, const node *a, const node *b) {
    of_shape first = domain_of(g, a), second = domain_of(g, b);
    return !has_own_shape(a->fold) && has_lengths_of(&first, &second) &&
           has_lengths_of(&a->shape, &b->shape);
}

static bool stays_in_row(const graph *g, const node *view, axis_map to_terms) {
    axis_map map = composed((axis_map)view->detail, to_terms);
    for (int axis = 0; axis < OF_MAX_RANK; axis++)
        if (length_of(&g->nodes[view->in[0]].shape, axis) > 1 && mapped_axis(map, axis) != axis)
            return false;
    return true;
}

/* Sets the map by the result's first use of a total, and says whether the result's shape suits. */
static bool map_result(const graph *g, const node *root, const node *view, axis_map *map) {
    const node *fold = &g->nodes[view->in[0]];
    of_shape domain = domain_of(g, fold);
    bool is_whole = has_lengths_of(&root->shape, &domain);
    *map = is_whole ? SAME_AXES : inverse_of((axis_map)view->detail);
    return is_whole || has_lengths_of(&root->shape, &view->shape);
}

staging find_stages(const graph *g, int root, int *marks) {
    staging found = {};
    bool suits = true, is_mapped = false;
    marks[root] = IN_RESULT;
    for (int x = root; x; marks[x--] = 0) {
        const node *n = &g->nodes[x];
        if (!marks[x] || !suits)
            continue;
        if (n->operation == OPERATION_FOLD) {
            suits = found.count < MOST_STAGES &&
                    folds_alike(g, n, found.count ? &g->nodes[*found.folds] : n);
            memmove(found.folds + 1, found.folds, sizeof found.folds - sizeof *found.folds);
            *found.folds = x;
            found.count++;
        } else if (is_total(g, n)) {
            if (marks[x] & IN_RESULT && !is_mapped)
                suits = is_mapped = map_result(g, &g->nodes[root], n, &found.result_map);
            suits &= (!(marks[x] & IN_RESULT) || stays_in_row(g, n, found.result_map)) &&
                     (!(marks[x] & AMONG_TERMS) || stays_in_row(g, n, SAME_AXES));
        }
        for (int i = 0; i < MAX_ARITY; i++)
            marks[n->in[i]] |= n->operation == OPERATION_FOLD ? AMONG_TERMS : marks[x];
    }
    marks[NO_NODE] = 0;
    return suits ? found : (staging){};
}
