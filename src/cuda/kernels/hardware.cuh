/* All the PTX that the kernels use. */
#ifndef CUDA_KERNELS_HARDWARE_CUH
#define CUDA_KERNELS_HARDWARE_CUH

#define KERNEL                                                                                     \
    extern "C" __global__ __launch_bounds__(THREADS, RESIDENT_BLOCKS) void onefold_kernel(         \
        const __grid_constant__ kernel_arguments given)

/* As many as the launch asked for. */
extern __shared__ uint32_t shared_words[];

/* From Hopper on, a kernel may start while the one before it ends, which hides most of a launch's
 * latency. It must touch no memory until this returns. */
INLINE void await_earlier_work(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* The compiler would split some of these stores in four, which takes four times as long. */
INLINE void store_pair(void *address, uint64_t low, uint64_t high) {
    asm volatile("st.v2.u64 [%0], {%1, %2};" : : "l"(address), "l"(low), "l"(high) : "memory");
}

/* These go past the first-level cache, as volatile accesses do. */
INLINE void store_at_once(uint64_t *pair, uint64_t low, uint64_t high) {
    asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};"
                 :
                 : "l"(pair), "l"(low), "l"(high)
                 : "memory");
}

INLINE void load_at_once(const uint64_t *pair, uint64_t *words) {
    asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(words[0]), "=l"(words[1])
                 : "l"(pair)
                 : "memory");
}

/* In a kernel that has a fence anywhere, atomicAdd waits for an answer even if it is not used. */
INLINE void add_and_forget(int64_t *address, int64_t amount) {
    asm volatile("red.global.add.u64 [%0], %1;" : : "l"(address), "l"(amount) : "memory");
}

/* Keeps the compiler from working a value out again inside a loop to save a register. */
INLINE uint64_t computed_once(uint64_t value) {
    asm("" : "+l"(value));
    return value;
}

/* Keeps it from saving, for later, what it makes of this value. */
INLINE float taken_afresh(float value) {
    asm volatile("" : "+f"(value));
    return value;
}

/* After a barrier, publishes the block's writes; before one, lets it see those of earlier callers.
 */
INLINE uint64_t arrive(uint64_t *counter) {
    uint64_t old;
    asm volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], 1;"
                 : "=l"(old)
                 : "l"(counter)
                 : "memory");
    return old;
}

#endif
