/* Calls the manual's CUDA blocks, which test_examples.py gathers in manual.cuh. With "cuda", on GPU
 * memory too; and then each mistake must go wrong as the manual says. */
#include <onefold.h>
#include <onefold/device.cuh>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "manual.cuh"

#define CHECK(condition)                                                                           \
    if (!(condition))                                                                              \
    exit((printf("line %d: %s fails. %s\n", __LINE__, #condition, of_error()), 1))

static bool on_gpu;

/* The array itself, or a copy in GPU memory. */
template <class T, size_t count>
static T *placed(T (&values)[count]) {
    T *copy = values;
    CHECK(!on_gpu || (!cudaMalloc(&copy, sizeof values) &&
                      !cudaMemcpy(copy, values, sizeof values, cudaMemcpyHostToDevice)));
    return copy;
}

template <class T>
static T fetched(const T *address) {
    T value;
    CHECK(!cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static float ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, cancelling[] = {0x1p30F, 1, -0x1p30F};
static float halves[] = {0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5};
static float dividends[] = {11, 21, 31, 41, 51}, divisors[] = {1, 3, 5, 7, 11};
static int matrix[] = {1, 1, 1, 1}, vector[] = {4, 6};
static int units[N][N] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
static int tens[N][N] = {{10, 20, 30}, {40, 50, 60}, {70, 80, 90}};

static void check_calls() {
    float result;
    int y[2], c[N][N];
    double quotients[5];
    CHECK(!sum(&result, placed(ones), 10) && result == 10);
    CHECK(!matvec(y, placed(matrix), placed(vector), 2, 2) && y[0] == 10 && y[1] == 10);
    CHECK(!add(c, placed(units), tens));
    for (int i = 0; i < N * N; i++)
        CHECK(c[i / N][i % N] == 11 * (i + 1));
    CHECK(!divide(quotients, placed(dividends), placed(divisors), 5));
    CHECK(quotients[2] == 6.199999809265137);
    CHECK(!divide_as_doubles(quotients, placed(dividends), placed(divisors), 5));
    CHECK(quotients[2] == 6.2);
}

static void check_calls_that_need_a_gpu() {
    float result;
    CHECK(!accumulate(&result, placed(halves), 10) && result == 22.5);
    CHECK(!accumulate(&result, placed(cancelling), 3) && result == 1);

    of_accumulator *exact;
    of_device_accumulator *address;
    CHECK(!of_accumulator_create(&exact) && !of_accumulator_device(nullptr, exact, &address));
    add_all<<<1, 32>>>(address, placed(cancelling), 3);
    CHECK(!of_accumulator_read(nullptr, OF_SCALAR(result), exact) && result == 1);
    CHECK(!of_accumulator_destroy(nullptr, exact));
}

/* One launch for each term fixes their order. */
static float atomic_total(int second, int third) {
    float result = 0, *x = placed(cancelling);
    CHECK(!of_copy(nullptr, OF_SCALAR(total), OF_VALUE(0)));
    atomic_sum<<<1, 1>>>(x);
    atomic_sum<<<1, 1>>>(x + second);
    atomic_sum<<<1, 1>>>(x + third);
    CHECK(!of_copy(nullptr, OF_SCALAR(result), OF_SCALAR(total)));
    return result;
}

static void check_mistakes() {
    float zero[1] = {}, *raced = placed(zero);
    racing_sum<<<1, 10>>>(raced, placed(ones));
    CHECK(fetched(raced) == 1);
    CHECK(atomic_total(1, 2) == 0 && atomic_total(2, 1) == 1);

    int zeros[2] = {}, *y = placed(zeros);
    racing_matvec<<<1, dim3(2, 2)>>>(y, placed(matrix), placed(vector));
    CHECK(fetched(y) == 4 || fetched(y) == 6);

    static double quotients[1025];
    double *c = placed(quotients);
    divide_miscounted(quotients, c, placed(dividends), placed(divisors), 5);
    CHECK(!cudaGetLastError() && quotients[1] > 6 && quotients[4] == 0);
    divide_miscounted(quotients, c, placed(dividends), placed(divisors), 1025);
    CHECK(cudaGetLastError());

    /* This one is last, since it spoils the context. */
    int reaches_host, sums[N][N] = {};
    CHECK(!cudaDeviceGetAttribute(&reaches_host, cudaDevAttrPageableMemoryAccess, 0));
    add_unchecked(sums, units, tens);
    CHECK(cudaDeviceSynchronize() == (reaches_host ? cudaSuccess : cudaErrorIllegalAddress));
    CHECK(sums[0][0] == (reaches_host ? 11 : 0));
}

int main(int, char **argv) {
    check_calls();
    if (strcmp(argv[1], "cuda") != 0)
        return 0;
    on_gpu = true;
    check_calls();
    check_calls_that_need_a_gpu();
    check_mistakes();
}
