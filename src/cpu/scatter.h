/* One run of a scatter-add. scatter.c works on its terms, and bins.c on its bins. */
#ifndef CPU_SCATTER_H
#define CPU_SCATTER_H

#include "cpu/tile.h"

enum { SLOTS_AT_A_TIME = 2048 };

typedef struct {
    work *work;
    const bins_layout *bins;
    int64_t *table, *words;
    pthread_mutex_t lock;
    survey found;
    window window;
    int64_t first, slots; /* of this round */
    int copies, parts;
    int64_t part_slots;
    atomic_bool has_failed; /* a guessed window, or an index that was not surveyed */
    bool is_guess, stores;
} scatter;

INLINE int64_t bin_of_slot(const scatter *s, int64_t slot) {
    int64_t columns = s->bins->columns;
    return s->bins->entries ? (s->table[slot / columns] - 1) * columns + slot % columns : slot;
}

/* The slots from `first` on, in one copy. */
typedef struct {
    int64_t first;
    slot_words all;
} part;

INLINE part part_at(const scatter *s, int64_t copy, int64_t which) {
    int64_t first = which * s->part_slots, each = s->part_slots * s->window.planes + PART_GAP;
    int64_t count = larger(smaller(s->part_slots, s->slots - first), 0);
    return (part){s->first + first, {s->words + (copy * s->parts + which) * each, count}};
}

void hand_in(scatter *s, survey own);

/* Both take the scatter. An item is SLOTS_AT_A_TIME slots: of all, and of one part. */
team_task survey_bins, finish_parts;

#endif
