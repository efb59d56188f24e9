/* Hands onefold a CUDA program's own memory: a cudaMalloc array and a __device__ variable. */
#include <onefold.h>
#include <stdio.h>

__device__ volatile float total;

__global__ void fill(float *x, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        x[i] = i * 0.5f;
}

static int cuda_failed(cudaError_t error) {
    if (error)
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
    return error;
}

int main() {
    const int count = 10;
    float *x, result;
    if (cuda_failed(cudaMalloc(&x, count * sizeof *x)))
        return 1;
    fill<<<1, 32>>>(x, count);
    if (cuda_failed(cudaGetLastError()))
        return 1;

    /* The sum waits for the kernel, and has finished when it returns. */
    if (of_sum(nullptr, OF_SCALAR(total), OF_VECTOR(x, count)) ||
        of_copy(nullptr, OF_SCALAR(result), OF_SCALAR(total))) {
        fprintf(stderr, "%s\n", of_error());
        return 1;
    }
    printf("GPU: cudaMalloc memory summed into a __device__ variable = %g\n", result);
    return cuda_failed(cudaFree(x)) || cuda_failed(cudaDeviceReset());
}
