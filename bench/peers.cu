#include "peers.h"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <onefold/device.cuh>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

static_assert(CCCL_VERSION >= 3001000, "gpu_to_gpu needs CCCL 3.1: set ONEFOLD_CCCL");

static __device__ uint64_t scramble(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static __global__ void fill(void *data, of_type type, int64_t count, int spread, uint64_t seed) {
    for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
         i += gridDim.x * blockDim.x) {
        uint64_t a = scramble(seed + i * 0x9e3779b97f4a7c15), b = scramble(a);
        double normal = sqrt(-2 * log((a / 2 + 1) * 0x1p-63)) * cospi(b * 0x1p-63);
        double value = ldexp(normal, (int)(scramble(b) % (2 * spread + 1)) - spread);
        if (type == OF_FLOAT32)
            ((float *)data)[i] = (float)value;
        else if (type == OF_FLOAT64)
            ((double *)data)[i] = value;
        else
            ((int *)data)[i] = (int)(a >> 43) - (1 << 20);
    }
}

void fill_random(of_array x, int spread, unsigned seed, cudaStream_t stream) {
    fill<<<2048, 256, 0, stream>>>(x.data, x.type, x.shape[0], spread, seed);
}

cudaError_t cub_sum(void *out, of_array x, void *workspace, cudaStream_t stream) {
    size_t bytes = WORKSPACE_BYTES;
    int count = (int)x.shape[0];
    if (x.type == OF_FLOAT32)
        return cub::DeviceReduce::Sum(workspace, bytes, (float *)x.data, (float *)out, count,
                                      stream);
    return cub::DeviceReduce::Sum(workspace, bytes, (double *)x.data, (double *)out, count, stream);
}

cudaError_t cub_reproducible_sum(void *out, of_array x, cudaStream_t stream) {
    auto settings = cuda::std::execution::env{
        cuda::stream_ref{stream},
        cuda::execution::require(cuda::execution::determinism::gpu_to_gpu)};
    int count = (int)x.shape[0];
    if (x.type == OF_FLOAT32)
        return cub::DeviceReduce::Sum((float *)x.data, (float *)out, count, settings);
    return cub::DeviceReduce::Sum((double *)x.data, (double *)out, count, settings);
}

template <class T>
static __global__ void add(T *out, const T *a, const T *b, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = a[i] + b[i];
}

cudaError_t launch_add(of_array out, const void *a, const void *b) {
    int count = (int)out.shape[0], blocks = (count + 255) / 256;
    if (out.type == OF_FLOAT32)
        add<<<blocks, 256>>>((float *)out.data, (const float *)a, (const float *)b, count);
    else
        add<<<blocks, 256>>>((double *)out.data, (const double *)a, (const double *)b, count);
    return cudaGetLastError();
}

static __global__ void draw_index(int *index, int count, int bins, bool skewed) {
    for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
         i += gridDim.x * blockDim.x) {
        uint64_t bits = scramble(i * 0x9e3779b97f4a7c15);
        index[i] = skewed ? (int)pow(bins + 1.0, (bits >> 12) * 0x1p-52) - 1 : (int)(bits % bins);
    }
}

void fill_index(of_array index, int bins, bool skewed) {
    draw_index<<<2048, 256>>>((int *)index.data, (int)index.shape[0], bins, skewed);
}

cudaError_t cub_cumsum(void *out, of_array x, void *workspace) {
    size_t bytes = WORKSPACE_BYTES;
    int count = (int)x.shape[0];
    if (x.type == OF_FLOAT32)
        return cub::DeviceScan::InclusiveSum(workspace, bytes, (float *)x.data, (float *)out,
                                             count);
    return cub::DeviceScan::InclusiveSum(workspace, bytes, (double *)x.data, (double *)out, count);
}

template <class T>
static __global__ void add_racing(T *bins, const int *index, const T *x, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        atomicAdd(bins + (index ? index[i] : 0), x[i]);
}

cudaError_t racing_scatter_add(void *bins, const int *index, of_array x) {
    int count = (int)x.shape[0], blocks = (count + 255) / 256;
    if (x.type == OF_FLOAT32)
        add_racing<<<blocks, 256>>>((float *)bins, index, (const float *)x.data, count);
    else
        add_racing<<<blocks, 256>>>((double *)bins, index, (const double *)x.data, count);
    return cudaGetLastError();
}

template <class T>
static __global__ void add_exactly(of_device_accumulator *total, const T *x, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        of_atomic_add(total, x[i]);
}

cudaError_t exact_atomic_add(of_device_accumulator *total, of_array x) {
    int count = (int)x.shape[0], blocks = (count + 255) / 256;
    if (x.type == OF_FLOAT32)
        add_exactly<<<blocks, 256>>>(total, (const float *)x.data, count);
    else
        add_exactly<<<blocks, 256>>>(total, (const double *)x.data, count);
    return cudaGetLastError();
}

void thrust_sum(void *host_out, of_array x) {
    if (x.type == OF_FLOAT32)
        *(float *)host_out =
            thrust::reduce(thrust::device, (float *)x.data, (float *)x.data + x.shape[0]);
    else
        *(double *)host_out =
            thrust::reduce(thrust::device, (double *)x.data, (double *)x.data + x.shape[0]);
}
