#include "cpu/pool.h"
#include "cpu/tile.h"

static void map_range(void *data, int64_t begin, int64_t end) {
    work *w = data;
    uint64_t room[tile_words(w)];
    for (int64_t first = begin; first < end; first += w->tile)
        write_outputs(w, room, (run){OUTPUTS, first, (int)smaller(w->tile, end - first)}, nullptr);
}

void run_map(work *w) {
    parallel_for(w->threads, w->step->walks[OUTPUTS].count, TILE, map_range, w);
}
