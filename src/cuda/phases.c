/* The launches of scans and scatters. What the data calls for is known only on the GPU, so every
 * launch that might be needed is queued, and those that are not end at once. */
#include "cuda/launch.h"
#include "math/bins.h"

/* ---- Scans ---- */

static int64_t count_scan_bytes(const launch *l) {
    const step *s = l->step;
    if (s->period)
        return l->shape.split ? l->shape.blocks * tile_outputs(&l->shape) * (int64_t)sizeof(notice)
                              : 0;
    bool has_pieces = s->carries || l->shape.splits > 1;
    return has_pieces * l->shape.splits * s->walks[OUTPUTS].count * (exact_limbs(s->fold) + 1) * 8;
}

static of_status rescan(attachment *on, launch *l, unsigned how) {
    if (count_scan_bytes(l)) {
        int64_t words = l->head.output_count * (exact_limbs(l->step->fold) + 1);
        TRY(start_kernel(on, l, RESCAN_SUM, l->shape.blocks, how));
        TRY(start_kernel(on, l, RESCAN_ADD_UP, divide_up(words, l->shape.threads), how));
    }
    return start_kernel(on, l, RESCAN_WRITE, l->shape.blocks, how);
}

of_status launch_scan(gpu_state *state, attachment *on, launch *l, const argument *arguments,
                      unsigned how) {
    int64_t own = count_scan_bytes(l), bytes = larger(own, l->next ? count_scan_bytes(l->next) : 0);
    char *scratch;
    TRY(borrow_scratch(state, on, (int64_t)sizeof(scan_board) + bytes, &scratch));
    for (launch *each = l; each; each = each->next) {
        TRY(set_up_launch(state, on, each, arguments, how));
        each->head.scratch = scratch;
    }
    if (!l->step->period)
        return rescan(on, l, how);
    if (own || l->next)
        TRY(gpu_zero(state, on->gpu, scratch, sizeof(scan_board) + own));
    TRY(start_kernel(on, l, 0, l->shape.blocks, how));
    return l->next ? rescan(on, l->next, how) : OF_OK;
}

/* ---- Scatters ---- */

/* Few words are zeroed along with the survey, though most may not be needed. */
static bool has_few_words(const bins_layout *b) {
    return b->words <= 1 << 19;
}

static of_status set_up_scatter(gpu_state *state, attachment *on, launch *l,
                                const argument *arguments, unsigned how) {
    TRY(set_up_launch(state, on, l, arguments, how));
    return borrow_scratch(state, on, scatter_bytes(&l->step->bins), &l->head.scratch);
}

static of_status run_round(gpu_state *state, attachment *on, launch *l, unsigned how, int round) {
    const step *s = l->step;
    const bins_layout *b = &s->bins;
    bool begins = !(how & RUN_RESUMING), ends = !(how & RUN_PAUSING);
    int64_t blocks = smaller(divide_up(b->slots, l->shape.threads), on->card.processors);
    l->head.round = round;
    if (round == SURVEYING) {
        if (begins)
            TRY(gpu_zero(state, on->gpu, l->head.scratch,
                         scatter_bytes(b) - (has_few_words(b) ? 0 : 8 * b->words)));
        return start_kernel(on, l, SCATTER_SURVEY, larger(l->shape.blocks, blocks), how);
    }
    if (begins && !round && !has_few_words(b))
        TRY(start_kernel(on, l, SCATTER_CLEAR, blocks, how));
    TRY(start_kernel(on, l, SCATTER_ADD, l->shape.blocks, how));
    if (ends && !is_float(s->fold.result))
        TRY(start_kernel(on, l, SCATTER_CHECK, blocks, how));
    return ends ? start_kernel(on, l, SCATTER_FINISH, blocks, how) : OF_OK;
}

of_status launch_scatter(gpu_state *state, attachment *on, launch *l, const argument *arguments,
                         unsigned how) {
    const bins_layout *b = &l->step->bins;
    int64_t rounds = divide_up(b->slots, b->words / most_planes(l->step->fold, b->digit_bits));
    TRY(set_up_scatter(state, on, l, arguments, how));
    l->head.first_term = 0;
    for (int round = SURVEYING; round < rounds; round++)
        TRY(run_round(state, on, l, how, round));
    return OF_OK;
}

of_status gpu_scatter_chunk(gpu_state *state, int gpu, launch *l, const argument *arguments,
                            unsigned how, int round, int64_t first_term) {
    attachment *on;
    TRY(enter_to_run(state, gpu, how, &on));
    TRY(set_up_scatter(state, on, l, arguments, how));
    l->head.first_term = first_term;
    return run_round(state, on, l, how, round);
}

of_status gpu_count_rounds(gpu_state *state, int gpu, const step *s, int *rounds) {
    attachment *on;
    survey found;
    TRY(enter(state, gpu, &on));
    TRY(gpu_copy(state, gpu, LANE_WORK, &found, on->scratch.own.data, sizeof found));
    TRY(gpu_wait(state, gpu));
    *rounds = (int)divide_up(s->bins.slots, window_for(s->fold, found, &s->bins).round_slots);
    return OF_OK;
}
