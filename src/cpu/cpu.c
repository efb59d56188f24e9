#include "cpu/cpu.h"

#include "cpu/environment.h"
#include "cpu/work.h"

/* The same work as a reduction's, without cells or patches. Says whether that settled it. */
INLINE bool sum_one_run(const step *s, const schedule *cuts, const argument *arguments,
                        uint64_t *sum) {
    terms t;
    t.a.data = arguments[cuts->factors[0]].address;
    t.b.data = arguments[cuts->factors[1]].address;
    t.a.pitch = t.b.pitch = 0;
    t.count = (int)s->walks[TERMS].count;
    t.rows = 1;
    t.type = s->operands[cuts->factors[0]].type;
    t.is_far = false;
    for (int word = 0; word < 3; word++)
        sum[word * SUMS_PITCH] = cuts->empty[word];
    cuts->fold(&s->fold, &t, sum);
    return !cuts->finish(&s->fold, sum, (const int64_t *)&arguments[s->divisor].bits,
                         arguments->address, 1);
}

OUT_OF_LINE uint64_t run_in_cells(work w, of_report *report) {
    static void (*const runs[])(work *) = {[STEP_MAP] = run_map,
                                           [STEP_REDUCE] = run_reduction,
                                           [STEP_SCAN] = run_scan,
                                           [STEP_SCATTER] = run_scatter};
    w.caller = pthread_self();
    runs[w.step->kind](&w);
    report->exact_tier |= w.exact_tier;
    return w.faults;
}

uint64_t cpu_run(const step *s, const schedule *cuts, const argument *arguments, void *scratch,
                 int threads, bool dry, of_report *report) {
    bool is_brief = cuts->nanoseconds < 2L * NANOSECONDS_PER_THREAD;
    team t = is_brief ? ALONE : gather_team(cuts->nanoseconds, threads);
    float_modes callers = enter_modes(ROUND_TO_NEAREST);
    uint64_t faults = 0;
    uint64_t sum[2 * SUMS_PITCH + 1];
    bool is_one_run = cuts->one_run && t.size == 1;
    if (cuts->one_kernel && t.size == 1 && !dry)
        faults = cuts->one_kernel(arguments->address, arguments[cuts->inputs[0]].address,
                                  arguments[cuts->inputs[1]].address,
                                  arguments[cuts->inputs[2]].address, (int)s->walks[OUTPUTS].count);
    else if (!is_one_run || !sum_one_run(s, cuts, arguments, sum))
        faults = run_in_cells((work){.step = s,
                                     .schedule = cuts,
                                     .arguments = arguments,
                                     .scratch = scratch,
                                     .summed = is_one_run ? sum : nullptr,
                                     .team = t,
                                     .dry = dry},
                              report);
    restore_modes(callers);
    if (!is_brief)
        dismiss_team(t);
    return faults;
}
