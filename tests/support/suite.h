/* What every test program includes. A program's argument names its device: cpu or cuda. */
#ifndef TESTS_SUITE_H
#define TESTS_SUITE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <onefold.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

extern of_context *context;
extern bool on_gpu;

/* Opens `context`. Without the GPU or instruction set that was asked for, exits with 77, which
 * CTest reports as skipped; for a GPU, with 1 if ONEFOLD_REQUIRE_GPU is set. */
void open_device(int argc, char **argv);

#define SUITE(...)                                                                                 \
    int main(int argc, char **argv) {                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        open_device(argc, argv);                                                                   \
        int failures = cmocka_run_group_tests(tests, nullptr, nullptr);                            \
        return of_close(context) || failures;                                                      \
    }
#define TEST(name) static void name(void **)
#define CASE(name) cmocka_unit_test(name)

void expect_status(of_status status, of_status wanted, const char *words, const char *file,
                   int line);
#define assert_ok(call) expect_status(call, OF_OK, "", __FILE__, __LINE__)
/* The call fails with this status, and its sentence has these words. */
#define assert_error(call, status, words) expect_status(call, status, words, __FILE__, __LINE__)
#define assert_same(array, ...)                                                                    \
    assert_memory_equal(array, ((typeof (*(array))[]){__VA_ARGS__}),                               \
                        sizeof((typeof (*(array))[]){__VA_ARGS__}))

int setting(const char *name, int otherwise);
/* From /proc/self/status, such as VmRSS. */
long process_bytes(const char *field);
/* Runs the function in a child of fork. Waiting gives its result, or -1 if it was killed. */
pid_t start_child(int (*function)(void));
int await_child(pid_t child);

static inline int in_child(int (*function)(void)) {
    return await_child(start_child(function));
}

#endif
