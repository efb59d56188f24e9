/* Runs a launch's threads as fibres. */
#include "grid.h"

#include <fenv.h>
#include <stdlib.h>
#include <ucontext.h>

#include "device.h"

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 16 };

typedef struct {
    void *resume[5];
    bool started, running;
    alignas(16) char stack[STACK_BYTES];
} fibre;

coordinate threadIdx, blockIdx, blockDim, gridDim;
static fibre fibres[MOST_THREADS];
static void *scheduler[5];
static kernel_entry *entry;
static const void *given;
static uint64_t brought[2][MOST_THREADS];
static int turn;

[[gnu::noinline]] static void jump(void **to) {
    __builtin_longjmp(to, 1);
}

static void save_and_jump(void **from, void **to) {
    if (!__builtin_setjmp(from))
        jump(to);
}

/* Volatile, so that the compiler assumes nothing about what other fibres do meanwhile. */
static void (*volatile switch_fibre)(void **from, void **to) = save_and_jump;

const uint64_t *emulated_meeting(uint64_t value) {
    uint64_t *values = brought[turn];
    values[threadIdx.x] = value;
    switch_fibre(fibres[threadIdx.x].resume, scheduler);
    return values;
}

static void serve() {
    for (;;) {
        fibres[threadIdx.x].running = false;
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

static void run_block(unsigned threads) {
    for (unsigned running = threads; running; turn ^= 1) {
        running = 0;
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) {
            fibre *f = &fibres[threadIdx.x];
            if (!f->started)
                start(f);
            f->running = true;
            switch_fibre(scheduler, f->resume);
            running += f->running;
        }
        if (running && running != threads)
            abort(); /* some threads left while others wait at a barrier */
    }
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
    volatile double addend = c;
    fesetround(upwards ? FE_UPWARD : FE_DOWNWARD);
    volatile double result = fma(a, b, addend);
    fesetround(FE_TONEAREST);
    return result;
}
