#include "cpu/cpu.h"

#include "cpu/environment.h"
#include "cpu/pool.h"
#include "cpu/work.h"

/* Waking a thread costs about as much as this many elements. */
enum { ELEMENTS_PER_THREAD = 1 << 16 };

unsigned cpu_run(const step *s, const argument *arguments, int threads, bool dry,
                 of_report *report) {
    work w = {.step = s, .threads = 1, .dry = dry};
    for (int i = 0; i < s->operand_count; i++) /* both supported processors are little-endian */
        w.start[i] = s->operands[i].literal ? (char *)&arguments[i].bits : arguments[i].address;
    int64_t useful = s->outputs.count * s->terms.count / ELEMENTS_PER_THREAD;
    if (useful > 1)
        w.threads = (int)smaller(useful, smaller(threads ? threads : INT32_MAX, usable_cores()));

    float_modes callers = enter_ieee_modes();
    (s->kind == STEP_MAP ? run_map : run_reduction)(&w);
    restore_modes(callers);
    report->exact_tier |= w.exact_tier;
    return w.faults;
}
