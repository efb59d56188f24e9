#include "cpu/program.h"

static void map_cells(void *data, items *mine) {
    work *w = data;
    const tiling *t = &w->schedule->tiling;
    DESK(d, w);
    patch cell;
    start_cell(&cell, w->step, t);
    for (int64_t index; next_item(mine, &index);) {
        move_cell(&cell, w->step, t, OUTPUTS, index);
        patch p = first_patch(&cell, t->patch);
        do
            write_outputs(&d, &p, nullptr);
        while (next_patch(&p, &cell, t->patch));
    }
}

void run_map(work *w) {
    run_team(w->team, w->schedule->tiling.cells[OUTPUTS], map_cells, w);
}
