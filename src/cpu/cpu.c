#include "cpu/cpu.h"

#include "cpu/environment.h"
#include "cpu/work.h"

unsigned cpu_run(const step *s, const schedule *cuts, const argument *arguments, int threads,
                 bool dry, of_report *report) {
    work w = {.step = s, .schedule = cuts, .arguments = arguments, .team = ALONE, .dry = dry};
    if (cuts->nanoseconds > NANOSECONDS_PER_THREAD)
        w.team = gather_team(cuts->nanoseconds, threads);
    float_modes callers = enter_modes(ROUND_TO_NEAREST);
    (s->kind == STEP_MAP ? run_map : run_reduction)(&w);
    restore_modes(callers);
    if (w.team.counts)
        dismiss_team(w.team);
    report->exact_tier |= w.exact_tier;
    return w.faults;
}
