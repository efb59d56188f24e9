/* The part of CUDA C that the kernels use, for a C compiler. Blocks run one after another. A
 * block's threads are fibres that take turns, each running from one barrier or shuffle to the next.
 */
#ifndef TESTS_EMULATOR_DEVICE_H
#define TESTS_EMULATOR_DEVICE_H

#include <assert.h>
#include <math.h>
#include <stdint.h>

typedef struct {
    unsigned x, y, z;
} coordinate;
typedef struct {
    alignas(16) uint32_t x;
    uint32_t y, z, w;
} uint4;

enum { EMULATED_SHARED_BYTES = 48 << 10 };

extern coordinate threadIdx, blockIdx, blockDim, gridDim;
/* A barrier for a warp or a block, after which each thread can see the value that every other one
 * brought. */
const uint64_t *emulated_meeting(uint64_t value, bool whole_block);
double emulated_fma(double a, double b, double c, bool upwards);

#ifdef __CUDACC__ /* NOLINTBEGIN */
#define CUDA_KERNELS_HARDWARE_CUH
#define KERNEL                                                                                     \
    const unsigned long onefold_argument_bytes = sizeof(kernel_arguments);                         \
    static void kernel(const kernel_arguments given);                                              \
    void onefold_kernel(const void *arguments) {                                                   \
        kernel(*(const kernel_arguments *)arguments);                                              \
    }                                                                                              \
    static void kernel(const kernel_arguments given)
#define await_earlier_work()
#define store_pair(address, low, high)                                                             \
    (*(__uint128_t *)(address) = (__uint128_t)(high) << 64 | (low))
#define store_at_once store_pair
#define load_at_once(pair, words) memcpy(words, pair, 16)
#define add_and_forget atomicAdd
#define computed_once(value) (value)
#define taken_afresh(value) (value)
#define arrive(counter) atomicAdd(counter, 1)

#define __device__
#define __forceinline__ inline
#define __double_as_longlong(value) (long long)bits_of_double(value)
#define __shared__
#define __threadfence() (void)0
#define __threadfence_system() (void)0
#define __syncwarp() (void)0
#define __nanosleep(time)
#define __syncthreads() emulated_meeting(0, true)
#define __shfl_xor_sync(lanes, value, bit) emulated_meeting(value, false)[threadIdx.x ^ (bit)]
#define __shfl_up_sync(lanes, value, by)                                                           \
    emulated_meeting(value, false)[threadIdx.x - (threadIdx.x % 32 < (by) ? 0 : (by))]
#define __shfl_sync(lanes, value, lane)                                                            \
    emulated_meeting(value, false)[(threadIdx.x & ~31U) + (lane)]
#define __syncthreads_count(value) count_true(emulated_meeting(value, true), THREADS)
#define __syncthreads_or(value) (__syncthreads_count(value) > 0)
#define __any_sync(lanes, value)                                                                   \
    count_true(emulated_meeting(value, false) + (threadIdx.x & ~31U), 32)
#define __match_any_sync(lanes, value)                                                             \
    lanes_with(emulated_meeting(value, false) + (threadIdx.x & ~31U), value)
#define __popc __builtin_popcount
#define __clz(value) ((value) ? __builtin_clz(value) : 32)
#define __funnelshift_l(low, high, shift)                                                          \
    (uint32_t)(((uint64_t)(high) << 32 | (low)) << (shift) >> 32)
#define __umulhi(a, b) (uint32_t)((uint64_t)(a) * (b) >> 32)
#define __umul64hi(a, b) (uint64_t)((__uint128_t)(uint64_t)(a) * (b) >> 64)
#define __fma_rd(a, b, c) emulated_fma(a, b, c, false)
#define __fma_ru(a, b, c) emulated_fma(a, b, c, true)
#define __dadd_rd(a, b) emulated_fma(a, 1, b, false)
#define __dadd_ru(a, b) emulated_fma(a, 1, b, true)
#define min smaller
#define atomicAdd(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define atomicOr(address, value) __atomic_fetch_or(address, value, __ATOMIC_RELAXED)
#define atomicCAS __sync_val_compare_and_swap
#define atomicMax(address, value) (*(address) = *(address) > (value) ? *(address) : (value))
#define atomicExch(address, value) __atomic_exchange_n(address, value, __ATOMIC_RELAXED)

static inline int count_true(const uint64_t *values, int count) {
    int total = 0;
    while (count)
        total += values[--count] != 0;
    return total;
}

static inline unsigned lanes_with(const uint64_t *values, uint64_t value) {
    unsigned lanes = 0;
    for (int lane = 0; lane < 32; lane++)
        lanes |= (unsigned)(values[lane] == value) << lane;
    return lanes;
}

static uint32_t shared_words[EMULATED_SHARED_BYTES / 4];

static inline long long clock64() {
    static long long ticks;
    return ticks += 10000;
}
#endif /* NOLINTEND */
#endif
