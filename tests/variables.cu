/* Views of __device__ variables reach the GPU's copy, or fail; they never read the host's zeros.
 * Built twice: with VARIABLE_ELSEWHERE, one variable is defined in a file without onefold.h. */
#include <onefold.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__device__ volatile float total;
__device__ int counts[2][3] = {{1, 2, 3}, {4, 5, 6}};
__constant__ double weights[3] = {0.5, 0.25, 2};
#ifdef VARIABLE_ELSEWHERE
extern __device__ int elsewhere[2];
#else
__device__ int elsewhere[2] = {7, 8};
#endif
static float ordinary[3] = {1, 2, 4};

#define EXPECT(condition)                                                                          \
    if (!(condition))                                                                              \
    return printf("line %d: %s; %s\n", __LINE__, #condition, of_error()), 1

/* Only this program has used CUDA so far, not onefold. */
static int in_a_child() {
    float *x, result;
    int status = 1;
    EXPECT(!cudaMalloc(&x, 8));
    if (!fork())
        _exit(!of_sum(nullptr, OF_SCALAR(result), OF_VECTOR(x, 2)) || !strstr(of_error(), "fork"));
    EXPECT(wait(&status) > 0 && !status);
    return 0;
}

static int with_gpu() {
    float result = 0;
    double y[2];
    EXPECT(!of_matvec(nullptr, OF_ARRAY(y), OF_ARRAY2(counts), OF_ARRAY(weights)));
    EXPECT(y[0] == 7 && y[1] == 15.25 && of_last_call(nullptr).gpu == 0);
    EXPECT(!of_sum(nullptr, OF_SCALAR(total), OF_VECTOR(&counts[1][1], 2)));
    EXPECT(!cudaMemcpyFromSymbol(&result, (const void *)&total, sizeof result) && result == 11);
    EXPECT(!of_sum(nullptr, OF_SCALAR(result), OF_ARRAY(elsewhere)) && result == 15);
    EXPECT(!of_sum(nullptr, OF_SCALAR(result), OF_ARRAY(ordinary)) && result == 7);
    EXPECT(!cudaGetLastError());
    return 0;
}

int main(int argc, char **) {
    float result = 0;
    int gpus = 0, *volatile hidden = counts[1];
    EXPECT(!of_sum(nullptr, OF_SCALAR(result), OF_ARRAY(ordinary)) && result == 7);
    EXPECT(of_sum(nullptr, OF_SCALAR(result), OF_VECTOR(hidden, 4)) &&
           strstr(of_error(), "runs past"));
    if (cudaGetDeviceCount(&gpus) || !gpus) {
        EXPECT(of_sum(nullptr, OF_SCALAR(result), OF_ARRAY(counts[1])) == OF_ERROR_DEVICE);
        const char *required = getenv("ONEFOLD_REQUIRE_GPU");
        return argc < 2 ? 0 : required && atoi(required) ? 1 : 77;
    }
    if (argc < 2)
        return 0;
    return in_a_child() || with_gpu() || cudaDeviceReset() || cudaSetDevice(0) || with_gpu() ||
           cudaDeviceReset();
}
