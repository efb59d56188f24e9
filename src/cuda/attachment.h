/* What one context holds on one GPU. */
#ifndef CUDA_ATTACHMENT_H
#define CUDA_ATTACHMENT_H

#include "cuda/driver.h"
#include "cuda/gpu.h"
#include "cuda/kernels/launch.h"
#include "cuda/shape.h"

enum { MAIL_AWAITED, MAIL_QUEUED, MAIL_GUARD, MAIL_KINDS };

typedef struct {
    mail outcomes[MAIL_KINDS];
    _Alignas(ALIGNMENT) uint64_t tray[TRAY_BYTES / 8];
} mailbox;

typedef struct {
    int gpu;
    card card;
    CUcontext primary;
    unsigned long long era; /* the primary context's ID, which cudaDeviceReset changes */
    CUstream stream;        /* NULL: the default stream, and calls wait */
    mailbox *mailbox;       /* pinned */
    block posted, meetings, scratch;
    bool watching;
} attachment;

/* Makes the GPU's primary context current. */
of_status enter(gpu_state *state, int gpu, attachment **result);
/* Whether an era is known to be over; asking does not start a new one, as entering would. */
bool has_ended(const gpu_state *state, int gpu, uint64_t era);
of_status open_mailbox(gpu_state *state, attachment *on);
/* Reports and clears what finished kernels have posted. */
of_status read_mail(attachment *on, int kind, of_report *report, unsigned *faults);

#endif
