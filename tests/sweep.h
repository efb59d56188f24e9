/* Tells a story again and again, with a fault at each chance in turn. The call that meets the fault
 * must report it or be right anyway, and nothing may be left over at the end. */
#ifndef TESTS_SWEEP_H
#define TESTS_SWEEP_H

#include "support/suite.h"

typedef enum {
    ONE_ALLOCATION,
    ALL_ALLOCATIONS, /* from one on, until the call returns */
    ONE_CUDA_CALL    /* to the emulated driver or NVRTC */
} fault_kind;

void sweep(fault_kind kind, void (*story)(void));
/* Each time in a new process, which may keep as much as it does without a fault. */
void sweep_in_children(fault_kind kind, void (*story)(void));
/* Before the emulator allocates anything, which must not fail. */
void watch_emulator(void);

/* Faults come only between these two. The second says whether one made the call fail. */
void arm(void);
bool was_stopped(of_status status, of_status usual);

#define PERSIST(call)                                                                              \
    if (arm(), was_stopped(call, OF_OK))                                                           \
    assert_ok(call)

/* Says where a sweep was, if the test failed in one. */
int locate_failure(void **);
#define SWEEP_CASE(name) cmocka_unit_test_teardown(name, locate_failure)

#endif
