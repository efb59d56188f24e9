/* Takes large host arrays through a GPU a chunk at a time. While the CPU's threads pack one chunk
 * into pinned memory, those before it are copied up, computed and copied down. */
#ifndef RUN_STREAM_H
#define RUN_STREAM_H

#include "run/call.h"

/* Host memory beyond this is streamed. */
INLINE size_t streaming_bytes(const of_context *context) {
    return 2 * context->chunk_bytes;
}

/* Before any of a call's work, so that a refusal finds none begun. */
of_status prepare_to_stream(of_context *context, int gpu);
/* Whether the pass has an operand that stays on the host. */
bool is_streamed(const call *c, const pass *p);
/* As gpu_run, but host memory has been read and written when it returns. */
of_status stream_pass(call *c, pass *p, const argument *arguments, bool exact_tier, unsigned how);
void discard_chunks(pass *p);

/* Copies between ordinary host memory and a GPU's, in the order of its stream. The host's has been
 * read or written when it returns. */
of_status stream_bytes(of_context *context, int gpu, lane way, char *to, const char *from,
                       size_t bytes);

#endif
