/* One kernel's launch, for the steps that take several. */
#ifndef CUDA_LAUNCH_H
#define CUDA_LAUNCH_H

#include "cuda/kernel_cache.h"

struct launch {
    const step *step;
    launch *next; /* a scan's exact tier */
    kernel *kernel;
    CUfunction function;
    unsigned long long era; /* in which that was looked up */
    uint64_t capture;       /* the latest graph that holds the kernel */
    launch_shape shape;
    size_t shared_bytes;
    size_t partial_bytes, limb_bytes, unsure_bytes;
    /* The kernels' kernel_arguments: after the head, the operands and then the axes. */
    launch_head head;
    uint64_t rest[];
};

/* Beside the bits of gpu_run's `how`: the kernel follows one of its own step. */
enum { RUN_FOLLOWING = 1 << 16 };

/* Readies a launch for the arguments; `how` is as for gpu_run. */
of_status set_up_launch(gpu_state *state, attachment *on, launch *l, const argument *arguments,
                        unsigned how);
of_status start_kernel(attachment *on, launch *l, int64_t blocks, unsigned how);
of_status borrow_scratch(gpu_state *state, attachment *on, int64_t bytes, char **scratch);

of_status launch_scan(gpu_state *state, attachment *on, launch *l, const argument *arguments,
                      unsigned how);
of_status launch_scatter(gpu_state *state, attachment *on, launch *l, const argument *arguments,
                         unsigned how);

#endif
