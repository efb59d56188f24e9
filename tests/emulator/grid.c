/* Runs a launch's threads as fibres. */
#include "grid.h"

#include <fenv.h>
#include <stdlib.h>
#include <ucontext.h>

#include "device.h"

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 16 };

typedef struct {
    void *resume[5];
    bool started;
    enum { ENDED, MEETS_WARP, MEETS_BLOCK } state;
    alignas(16) char stack[STACK_BYTES];
} fibre;

coordinate threadIdx, blockIdx, blockDim, gridDim;
static fibre fibres[MOST_THREADS];
static void *scheduler[5];
static kernel_entry *entry;
static const void *given;
static uint64_t brought[2][2][MOST_THREADS]; /* to a warp's meetings, and to a block's */
static int turns[2];

[[gnu::noinline]] static void jump(void **to) {
    __builtin_longjmp(to, 1);
}

static void save_and_jump(void **from, void **to) {
    if (!__builtin_setjmp(from))
        jump(to);
}

/* Volatile, so that the compiler assumes nothing about what other fibres do meanwhile. */
static void (*volatile switch_fibre)(void **from, void **to) = save_and_jump;

const uint64_t *emulated_meeting(uint64_t value, bool whole_block) {
    uint64_t *values = brought[whole_block][turns[whole_block]];
    fibres[threadIdx.x].state = whole_block ? MEETS_BLOCK : MEETS_WARP;
    values[threadIdx.x] = value;
    switch_fibre(fibres[threadIdx.x].resume, scheduler);
    return values;
}

static void serve() {
    for (;;) {
        fibres[threadIdx.x].state = ENDED;
        switch_fibre(fibres[threadIdx.x].resume, scheduler);
        entry(given);
    }
}

static void start(fibre *f) {
    static ucontext_t beginning;
    getcontext(&beginning);
    beginning.uc_stack = (stack_t){.ss_sp = f->stack, .ss_size = STACK_BYTES};
    makecontext(&beginning, serve, 0);
    f->started = true;
    if (!__builtin_setjmp(scheduler))
        setcontext(&beginning);
}

/* Runs threads up to their next meeting, which must be the same for all. */
static void run_together(unsigned first, unsigned end) {
    for (threadIdx.x = first; threadIdx.x < end; threadIdx.x++) {
        fibre *f = &fibres[threadIdx.x];
        if (!f->started)
            start(f);
        switch_fibre(scheduler, f->resume);
        if (f->state != fibres[first].state)
            abort();
    }
}

static void run_block(unsigned threads) {
    do {
        for (unsigned first = 0; first < threads; first += 32) {
            do {
                run_together(first, first + 32 < threads ? first + 32 : threads);
                turns[0] ^= 1;
            } while (fibres[first].state == MEETS_WARP);
            if (fibres[first].state != fibres->state)
                abort(); /* some warps left while others wait at a barrier */
        }
        turns[1] ^= 1;
    } while (fibres->state != ENDED);
}

void run_grid(kernel_entry *kernel, const void *arguments, unsigned blocks, unsigned threads) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    entry = kernel;
    given = arguments;
    gridDim.x = blocks;
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        run_block(threads);
    fesetenv(&callers);
}

double emulated_fma(double a, double b, double c, bool upwards) {
    /* Changing modes is slow, so a sum is corrected by its error. Negating signs a zero rightly. */
    double sum = upwards ? a + c : -(-a - c), part = sum - a;
    double error = (a - (sum - part)) + (c - part), towards = upwards ? INFINITY : -INFINITY;
    if (b == 1 && isfinite(error))
        return error * towards > 0 ? nextafter(sum, towards) : sum;
    volatile double addend = c;
    fesetround(upwards ? FE_UPWARD : FE_DOWNWARD);
    volatile double result = fma(a, b, addend);
    fesetround(FE_TONEAREST);
    return result;
}
