/* The launches of scans and scatters. What the data calls for is known only on the GPU, so every
 * launch that might be needed is queued, and those that are not end at once. */
#include "cuda/launch.h"
#include "math/bins.h"

static of_status run_phase(attachment *on, launch *l, int phase, int64_t blocks, unsigned how) {
    l->head.phase = l->head.last_phase = phase;
    return start_kernel(on, l, blocks, how);
}

static of_status run_in_one_block(attachment *on, launch *l, int last_phase, unsigned how) {
    l->head.phase = 0;
    l->head.last_phase = last_phase;
    return start_kernel(on, l, 1, how);
}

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
    if (count_scan_bytes(l) && l->shape.blocks == 1)
        return run_in_one_block(on, l, RESCAN_WRITE, how);
    if (count_scan_bytes(l)) {
        int64_t words = l->head.output_count * (exact_limbs(l->step->fold) + 1);
        TRY(run_phase(on, l, RESCAN_SUM, l->shape.blocks, how));
        TRY(run_phase(on, l, RESCAN_ADD_UP, divide_up(words, l->shape.threads), how));
    }
    return run_phase(on, l, RESCAN_WRITE, l->shape.blocks, how);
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
    TRY(start_kernel(on, l, l->shape.blocks, how));
    return l->next ? rescan(on, l->next, how | RUN_FOLLOWING) : OF_OK;
}

/* ---- Scatters ---- */

/* Few words are zeroed along with the survey, though most may not be needed. */
static bool has_few_words(const bins_layout *b) {
    return b->words <= 1 << 19;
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
        return run_phase(on, l, SCATTER_SURVEY, larger(l->shape.blocks, blocks), how);
    }
    how |= s->carries ? 0 : RUN_FOLLOWING;
    if (begins && !round && !has_few_words(b))
        TRY(run_phase(on, l, SCATTER_CLEAR, blocks, how));
    TRY(run_phase(on, l, SCATTER_ADD, l->shape.blocks, how));
    if (ends && !is_float(s->fold.result))
        TRY(run_phase(on, l, SCATTER_CHECK, blocks, how));
    return ends ? run_phase(on, l, SCATTER_FINISH, blocks, how) : OF_OK;
}

static of_status launch_by_rows(gpu_state *state, attachment *on, launch *l, unsigned how) {
    rows_layout where = lay_out_rows(&l->step->bins, l->head.term_count / l->step->bins.columns);
    TRY(borrow_scratch(state, on, where.end, &l->head.scratch));
    int64_t blocks = smaller(divide_up(where.indices, l->shape.threads), on->card.processors);
    if (blocks <= 4 && where.sums <= 1 << 18) {
        TRY(run_in_one_block(on, l, ROWS_PLACE, how));
    } else {
        TRY(gpu_zero(state, on->gpu, l->head.scratch, where.sums));
        for (int phase = ROWS_COUNT; phase <= ROWS_PLACE; phase++)
            TRY(run_phase(on, l, phase, blocks, phase > ROWS_COUNT ? how | RUN_FOLLOWING : how));
    }
    return run_phase(on, l, ROWS_SUM, l->shape.blocks, how | RUN_FOLLOWING);
}

of_status launch_scatter(gpu_state *state, attachment *on, launch *l, const argument *arguments,
                         unsigned how) {
    const bins_layout *b = &l->step->bins;
    TRY(set_up_launch(state, on, l, arguments, how));
    if (b->by_rows)
        return launch_by_rows(state, on, l, how);
    TRY(borrow_scratch(state, on, scatter_bytes(b), &l->head.scratch));
    int64_t rounds = divide_up(b->slots, b->words / most_planes(l->step->fold, b->digit_bits));
    l->head.first_term = l->head.round = 0;
    if (l->shape.blocks == 1 && b->slots <= 4L * l->shape.threads)
        return run_in_one_block(on, l, SCATTER_FINISH, how);
    for (int round = SURVEYING; round < rounds; round++)
        TRY(run_round(state, on, l, how, round));
    return OF_OK;
}

of_status gpu_scatter_chunk(gpu_state *state, int gpu, launch *l, const argument *arguments,
                            unsigned how, int round, int64_t first_term) {
    attachment *on;
    TRY(enter_to_run(state, gpu, how, &on));
    TRY(set_up_launch(state, on, l, arguments, how));
    TRY(borrow_scratch(state, on, scatter_bytes(&l->step->bins), &l->head.scratch));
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
