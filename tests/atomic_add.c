/* <onefold/device.cuh> under NVRTC, against an accumulator that is given the same values. Without a
 * GPU, it is only compiled. */
#include "cuda/compiler.h"
#include "driver.h"
#include "onefold/device.cuh"
#include "support/samples.h"

static const char header[] = {
#embed "../include/onefold/device.cuh" suffix(, 0)
};

/* Threads take different ways, different numbers of turns, and two accumulators. */
static const char adder[] =
    "#include \"math/portable.h\"\n"
    "%s"
    "typedef struct { of_device_accumulator *totals[2]; const void *x; int count, wide; } "
    "kernel_arguments;\n"
    "#ifndef KERNEL\n"
    "#define KERNEL extern \"C\" __global__ void onefold_kernel(const kernel_arguments given)\n"
    "#endif\n"
    "KERNEL {\n"
    "    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < given.count; i += gridDim.x * "
    "blockDim.x) {\n"
    "        if (i %% 3 == 0 && given.wide)\n"
    "            of_atomic_add(given.totals[0], ((const double *)given.x)[i]);\n"
    "        else if (given.wide)\n"
    "            of_atomic_add(given.totals[i %% 2], ((const double *)given.x)[i]);\n"
    "        else\n"
    "            of_atomic_add(given.totals[i %% 2], ((const float *)given.x)[i]);\n"
    "    }\n"
    "}\n";

typedef struct {
    of_device_accumulator *totals[2];
    const void *x;
    int count, wide;
} kernel_arguments;

static cubin code;

TEST(it_compiles) {
    char *text;
    assert_true(asprintf(&text, adder, header) > 0);
    assert_ok(start_compiler(CUDA_VERSION));
    int major = 7, minor = 5;
    if (on_gpu) {
        CU(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
        CU(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
    }
    assert_ok(compile_text(text, "", 10 * major + minor, &code));
    free(text);
}

static void add_in_kernel(of_accumulator *const totals[2], of_array x, unsigned blocks,
                          unsigned threads) {
    CUlibrary library;
    CUkernel entry;
    CUfunction function;
    of_array copy;
    use_gpu(0);
    assert_ok(of_upload(context, &copy, x));
    kernel_arguments given = {
        .x = copy.data, .count = (int)x.shape[0], .wide = x.type == OF_FLOAT64};
    for (int i = 0; i < 2; i++)
        assert_ok(of_accumulator_device(context, totals[i], &given.totals[i]));
    CU(cuLibraryLoadData, &library, code.bytes, nullptr, nullptr, 0, nullptr, nullptr, 0);
    CU(cuLibraryGetKernel, &entry, library, "onefold_kernel");
    CU(cuKernelGetFunction, &function, entry);
    CUlaunchConfig config = {blocks, 1, 1, threads, 1, 1, 0, nullptr, nullptr, 0};
    CU(cuLaunchKernelEx, &config, function, (void *[]){&given}, nullptr);
    assert_ok(of_free(context, &copy));
    CU(cuLibraryUnload, library);
}

static void assert_same_as_adding(of_array x, unsigned blocks, unsigned threads) {
    of_accumulator *totals[3];
    unsigned char bytes[2][OF_MAX_SAVED_BYTES] = {};
    size_t size;
    for (int i = 0; i < 3; i++)
        assert_ok(of_accumulator_create(&totals[i]));
    add_in_kernel(totals, x, blocks, threads);
    assert_ok(of_accumulator_merge(context, totals[0], totals[1]));
    assert_ok(of_accumulator_save(context, totals[0], bytes[0], &size));
    assert_ok(of_accumulator_add(nullptr, totals[2], x));
    assert_ok(of_accumulator_save(context, totals[2], bytes[1], &size));
    assert_memory_equal(bytes[0], bytes[1], sizeof *bytes);
    for (int i = 0; i < 3; i++)
        assert_ok(of_accumulator_destroy(context, totals[i]));
}

TEST(every_order_gives_the_exact_total) {
    seed_random(1);
    for (int run = 0; run < 2 * VALUE_KINDS + setting("ONEFOLD_TEST_RUNS", 100); run++) {
        sample x = make_input(OF_FLOAT32 + run / VALUE_KINDS % 2, OF_SHAPE(100000), ROW_MAJOR,
                              run % VALUE_KINDS);
        assert_same_as_adding(x.view, 1 + random_below(100), 1 + random_below(256));
        free(x.bytes);
    }
    assert_same_as_adding(OF_ARRAY(((float[]){-0.0F, -0.0F})), 1, 32);
    assert_same_as_adding(OF_ARRAY(((float[]){-0.0F, 1, -0.0F, -1})), 1, 1);
}

/* The upper part of this value is nearly 2^52, so one thread's word soon wraps. */
TEST(words_that_wrap_carry) {
    for (int sign = -1; sign <= 1; sign += 2)
        assert_same_as_adding(of_view(&(double){sign * 0x1.fffffffffffffp19}, OF_FLOAT64,
                                      OF_SHAPE(30000), (int64_t[]){0}),
                              1, 1);
}

TEST(a_total_outlasts_reading_but_not_a_reset_gpu) {
    of_accumulator *a;
    of_device_accumulator *first, *again;
    float total;
    assert_ok(of_accumulator_create(&a));
    assert_ok(of_accumulator_add(context, a, OF_VALUE(0.5)));
    assert_ok(of_accumulator_device(context, a, &first));
    for (int turn = 1; turn <= 2; turn++) {
        add_in_kernel((of_accumulator *[]){a, a}, OF_ARRAY(((float[]){1, 2})), 1, 2);
        assert_ok(of_accumulator_read(context, OF_SCALAR(total), a));
        assert_true(total == 3.0F * turn + 0.5F);
    }
    assert_ok(of_accumulator_reset(context, a));
    assert_ok(of_accumulator_device(context, a, &again));
    assert_ok(of_accumulator_read(context, OF_SCALAR(total), a));
    assert_true(total == 0 && again == first);

    CU(cuDevicePrimaryCtxReset, 0);
    assert_error(of_accumulator_read(context, OF_SCALAR(total), a), OF_ERROR_DEVICE,
                 "cudaDeviceReset");
    assert_ok(of_accumulator_reset(context, a));
    assert_ok(of_accumulator_read(context, OF_SCALAR(total), a));
    assert_ok(of_accumulator_destroy(context, a));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {CASE(it_compiles), CASE(every_order_gives_the_exact_total),
                                       CASE(words_that_wrap_carry),
                                       CASE(a_total_outlasts_reading_but_not_a_reset_gpu)};
    open_device(argc, argv);
    if (!on_gpu)
        cmocka_set_test_filter("it_compiles");
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    free(code.bytes);
    return of_close(context) || failures;
}
