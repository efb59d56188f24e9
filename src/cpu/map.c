#include "cpu/pool.h"
#include "cpu/tile.h"

static void map_range(void *data, int64_t begin, int64_t end) {
    work *w = data;
    tile t;
    for (int64_t first = begin; first < end; first += TILE) {
        run r = {&w->step->outputs, first, (int)smaller(TILE, end - first)};
        results values = evaluate_tile(w, &t, r, 0);
        if (!w->dry)
            store_tile(w, r, values.a);
    }
}

void run_map(work *w) {
    parallel_for(w->threads, w->step->outputs.count, TILE, map_range, w);
}
