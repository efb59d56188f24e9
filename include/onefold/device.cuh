/* of_atomic_add, for your own kernels: exact, so that the order of the additions does not matter.
 *
 * It needs nvcc or NVRTC and no other file. Get its first argument from of_accumulator_device, and
 * the total from of_accumulator_read. Names that end in an underscore are private. */
#ifndef ONEFOLD_DEVICE_CUH
#define ONEFOLD_DEVICE_CUH

/* Word k counts units of 2^(32 k - 1088), in two's complement; the last has flags. Each lane of a
 * warp has its own, and warps take turns at the copies, so that few additions meet. */
enum { OF_COPIES_ = 16, OF_WORDS_ = 71, OF_LANES_ = 32, OF_FIRST_UNIT_ = -1088 };
enum {
    OF_NAN_ = 1,
    OF_PLUS_INFINITY_ = 2,
    OF_MINUS_INFINITY_ = 4,
    OF_NOT_MINUS_ZERO_ = 8,
    OF_ANY_TERM_ = 16
};

typedef struct of_device_accumulator {
    unsigned long long words_[OF_COPIES_][OF_WORDS_][OF_LANES_];
} of_device_accumulator;

#ifdef __CUDACC__

/* A word that wraps has lost 2^64 of its units, which is one unit two words up. Says whether the
 * first was zero. */
static __device__ __forceinline__ bool of_add_to_word_(unsigned long long *word, long long amount) {
    unsigned long long old = atomicAdd(word, (unsigned long long)amount);
    bool was_zero = !old;
    while ((long long)(~(old ^ amount) & (old ^ (old + amount))) < 0) {
        amount = amount < 0 ? -1 : 1;
        old = atomicAdd(word += 2 * OF_LANES_, (unsigned long long)amount);
    }
    return was_zero;
}

/* Any threads of any blocks may call this at once, in divergent code too. */
static __device__ __forceinline__ void of_atomic_add(of_device_accumulator *accumulator,
                                                     double value) {
    unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    unsigned copy = (thread / OF_LANES_ + blockIdx.x + blockIdx.y + blockIdx.z) % OF_COPIES_;
    unsigned long long *words = &accumulator->words_[copy][0][thread % OF_LANES_];

    long long bits = __double_as_longlong(value), sign = bits < 0 ? -1 : 1;
    unsigned field = (unsigned)(bits >> 52) & 0x7ffU;
    unsigned long long significand = (unsigned long long)bits << 12 >> 12;
    unsigned flags = OF_ANY_TERM_ | (field || significand || bits >= 0 ? OF_NOT_MINUS_ZERO_ : 0);
    /* Of the terms that reach a word, the first sets their flags for all. */
    bool is_first = true;
    if (field == 0x7ffU) {
        flags |= significand ? OF_NAN_ : bits < 0 ? OF_MINUS_INFINITY_ : OF_PLUS_INFINITY_;
    } else if (field || significand) {
        unsigned position = (field ? field : 1U) + 13U, shift = position % 32U;
        significand |= field ? 1ULL << 52 : 0;
        unsigned long long low = significand << shift & 0xffffffffULL,
                           high = significand >> (32U - shift);
        unsigned long long *word = words + position / 32U * OF_LANES_;
        is_first = low && of_add_to_word_(word, sign * (long long)low);
        is_first |= high && of_add_to_word_(word + OF_LANES_, sign * (long long)high);
    }
    unsigned long long *seen = words + (OF_WORDS_ - 1) * OF_LANES_;
    if (is_first && flags & ~*(volatile unsigned long long *)seen)
        atomicOr(seen, (unsigned long long)flags);
}

#ifdef __cplusplus
/* A plain conversion would flush subnormals under --use_fast_math. */
static __device__ __forceinline__ void of_atomic_add(of_device_accumulator *accumulator,
                                                     float value) {
    double wide;
    asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
    of_atomic_add(accumulator, wide);
}
#endif

#endif

#endif
