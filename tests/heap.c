/* It is compiled without sanitizers, which allocate before they are ready. */
#include "heap.h"

#include <errno.h>
#include <stddef.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
extern char __executable_start[], etext[];

/* AddressSanitizer's allocator if there is one, and otherwise the C library's. */
#define DECLARE(result, name, ...)                                                                 \
    result __libc_##name(__VA_ARGS__);                                                             \
    [[gnu::weak]] result __interceptor_##name(__VA_ARGS__)
#define REAL(name) (__interceptor_##name ? __interceptor_##name : __libc_##name)
DECLARE(void *, malloc, size_t);
DECLARE(void *, calloc, size_t, size_t);
DECLARE(void *, realloc, void *, size_t);
DECLARE(void *, memalign, size_t, size_t);
DECLARE(void, free, void *);
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

heap_watch heap;

static bool is_watched() {
    return !heap.is_exempt || !heap.is_exempt();
}

[[gnu::always_inline]] static inline bool grants(size_t bytes) {
    const char *caller = __builtin_return_address(0);
    if (caller >= __executable_start && caller < etext) {
        heap.requests++;
        heap.requested_bytes += (long)bytes;
    }
    if (!heap.refuses || !is_watched() || !heap.refuses())
        return true;
    errno = ENOMEM;
    return false;
}

static void *counted(void *block) {
    heap.blocks += block && is_watched();
    return block;
}

void *malloc(size_t bytes) {
    return grants(bytes) ? counted(REAL(malloc)(bytes)) : nullptr;
}

void *calloc(size_t count, size_t size) {
    return grants(count * size) ? counted(REAL(calloc)(count, size)) : nullptr;
}

void *realloc(void *old, size_t bytes) {
    void *moved = grants(bytes) ? REAL(realloc)(old, bytes) : nullptr;
    return old ? moved : counted(moved);
}

void *aligned_alloc(size_t alignment, size_t bytes) {
    return grants(bytes) ? counted(REAL(memalign)(alignment, bytes)) : nullptr;
}

int posix_memalign(void **result, size_t alignment, size_t bytes) {
    *result = grants(bytes) ? counted(REAL(memalign)(alignment, bytes)) : nullptr;
    return *result ? 0 : ENOMEM;
}

void free(void *block) {
    heap.blocks -= block && is_watched();
    REAL(free)(block);
}
