/* Every thread adds its element to one total. With atomicAdd, the answer would depend on the order
 * in which they got there. */
#include <onefold.h>
#include <onefold/device.cuh>
#include <stdio.h>

__global__ void add_all(of_device_accumulator *total, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float element = i % 2 ? 1 : i % 4 ? -0x1p30f : 0x1p30f;
    if (i < count)
        of_atomic_add(total, element);
}

static int failed(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    return 1;
}

int main() {
    const int count = 1 << 26;
    of_accumulator *total;
    of_device_accumulator *on_gpu;
    if (of_accumulator_create(&total) || of_accumulator_device(nullptr, total, &on_gpu))
        return failed(of_error());

    add_all<<<(count + 255) / 256, 256>>>(on_gpu, count);
    if (cudaError_t error = cudaGetLastError())
        return failed(cudaGetErrorString(error));

    float result; /* reading waits for the kernel */
    if (of_accumulator_read(nullptr, OF_SCALAR(result), total) ||
        of_accumulator_destroy(nullptr, total))
        return failed(of_error());
    printf("GPU: 2^26 threads added 2^30, 1, -2^30, 1, ... = %.0f\n", result);
}
