#include "entry.h"

#include <unistd.h>

static thread_local bool is_inside;

static bool is_running() {
    return is_inside;
}

emulator_control emulator = {.is_running = is_running};

/* ThreadSanitizer must not see this lock, or it would take it for order among the library's
 * threads. So it is not a mutex, and what it guards is hidden too. */
static atomic_flag taken;
[[gnu::weak]] void AnnotateIgnoreReadsBegin(const char *file, int line); /* and writes */
[[gnu::weak]] void AnnotateIgnoreReadsEnd(const char *file, int line);

visit begin_visit(const char *function, bool is_alone) {
    is_inside = true;
    if (AnnotateIgnoreReadsBegin)
        AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
    while (is_alone && atomic_flag_test_and_set(&taken))
        usleep(200);
    return (visit){emulator.refuse ? emulator.refuse(function) : 0, is_alone};
}

void end_visit(const visit *v) {
    if (v->is_alone)
        atomic_flag_clear(&taken);
    if (AnnotateIgnoreReadsEnd)
        AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
    is_inside = false;
}
