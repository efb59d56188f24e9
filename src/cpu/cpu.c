#include "cpu/cpu.h"

#include "cpu/environment.h"
#include "cpu/pool.h"
#include "cpu/tile.h"

/* Waking a thread costs about as much as this many elements. */
enum { ELEMENTS_PER_THREAD = 1 << 16 };
/* Tiles are on the stack, so a program that holds more values at once has shorter ones. */
enum { FULL_TILES = 12 };

unsigned cpu_run(const step *s, const argument *arguments, int threads, bool dry,
                 of_report *report) {
    work w = {.step = s, .arguments = arguments, .tile = TILE, .dry = dry};
    w.threads = limit_threads(s->walks[OUTPUTS].count * s->walks[TERMS].count / ELEMENTS_PER_THREAD,
                              threads);
    w.slots = (int)larger(s->programs[OUTPUTS].slots, s->programs[TERMS].slots);
    while (w.tile > 1 && w.slots * w.tile > FULL_TILES * TILE)
        w.tile /= 2;

    float_modes callers = enter_ieee_modes();
    (s->kind == STEP_MAP ? run_map : run_reduction)(&w);
    restore_modes(callers);
    report->exact_tier |= w.exact_tier;
    return w.faults;
}
