/* What one context holds on one GPU. */
#ifndef CUDA_ATTACHMENT_H
#define CUDA_ATTACHMENT_H

#include "cuda/driver.h"
#include "cuda/gpu.h"
#include "cuda/kernels/launch.h"

enum { MAIL_AWAITED, MAIL_QUEUED, MAIL_GUARD, MAIL_KINDS };

typedef struct {
    mail outcomes[MAIL_KINDS];
    alignas(ALIGNMENT) uint64_t tray[TRAY_BYTES / 8];
} mailbox;

/* Something that a captured graph uses. */
typedef struct holding {
    struct holding *next;
    block memory;
    struct kernel *kernel;
} holding;

typedef struct {
    CUstream streams[LANE_WORK];
    CUevent events[CONVEYOR_SLOTS + 1]; /* the last orders the lanes */
    void *pinned;
    size_t slot_bytes;
} conveyor;

typedef struct {
    int gpu;
    card card;
    CUcontext primary;
    unsigned long long era; /* the primary context's ID, which cudaDeviceReset changes */
    CUstream stream;        /* null: the default stream, and calls wait */
    mailbox *mailbox;       /* pinned */
    uint64_t capture;       /* while entered: 0, or which graph the stream is being captured in */
    holding *holdings;
    workspace posted, meetings, scratch, carried;
    conveyor conveyor;
    bool watching;
    bool is_abandoned; /* a call that failed may have left work running, or mail */
    bool follows_lane; /* the next kernel waits for a copy, so it is not launched early */
} attachment;

/* Fails for a card that is too old. */
of_status describe_card(int gpu, card *c);
/* Makes the GPU's primary context current. */
of_status enter(gpu_state *state, int gpu, attachment **result);
/* The same, for what a graph cannot hold. */
of_status enter_outside_capture(gpu_state *state, int gpu, attachment **result);
/* The same, before a launch or a copy; `how` is as for gpu_run. */
of_status enter_to_run(gpu_state *state, int gpu, unsigned how, attachment **result);
/* Whether an era is known to be over; asking does not start a new one, as entering would. */
bool has_ended(const gpu_state *state, int gpu, uint64_t era);
/* Adds an empty holding, which is then the first. */
of_status add_holding(attachment *on);
of_status await_conveyor(const conveyor *c);
void close_conveyor(conveyor *c);
of_status open_mailbox(attachment *on);
/* Reports and clears what finished kernels have posted. */
of_status read_mail(attachment *on, int kind, of_report *report, uint64_t *faults);

#endif
