#include "entry.h"

#include <sched.h>

static thread_local bool is_inside;

static bool is_running() {
    return is_inside;
}

emulator_control emulator = {.is_running = is_running};

/* ThreadSanitizer must not see this lock, or it would take it for order among the library's
 * threads. So it is not a mutex, and what it guards is hidden too. */
static atomic_flag taken;
/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
[[gnu::weak]] void __tsan_ignore_thread_begin();
[[gnu::weak]] void __tsan_ignore_thread_end();
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

visit begin_visit(const char *function, bool is_alone) {
    is_inside = true;
    if (__tsan_ignore_thread_begin)
        __tsan_ignore_thread_begin();
    while (is_alone && atomic_flag_test_and_set(&taken))
        sched_yield();
    return (visit){emulator.refuse ? emulator.refuse(function) : 0, is_alone};
}

void end_visit(const visit *v) {
    if (v->is_alone)
        atomic_flag_clear(&taken);
    if (__tsan_ignore_thread_end)
        __tsan_ignore_thread_end();
    is_inside = false;
}
