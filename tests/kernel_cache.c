/* The disk cache, as one process after another sees it. The program runs itself for each. */
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/suite.h"

enum { FROM_CACHE = 10, COMPILED, NO_COMPILER };

static char folder[] = "kernel-cache-XXXXXX";

[[gnu::constructor]] static void act_as_client() {
    if (!getenv("ONEFOLD_TEST_CLIENT"))
        return;
    int x[] = {1, 2}, y[2] = {};
    if (of_open(&context, "cuda"))
        _exit(strstr(of_error(), "NVRTC is missing") ? NO_COMPILER : 1);
    if (of_add(context, OF_ARRAY(y), OF_ARRAY(x), OF_ARRAY(x)) || y[0] != 2 || y[1] != 4)
        _exit(1);
    _exit(of_last_call(context).compiled ? COMPILED : FROM_CACHE);
}

static int become_client() {
    return execl("/proc/self/exe", "client", (char *)nullptr);
}

static int run_client(const char *cache) {
    setenv("ONEFOLD_TEST_CLIENT", "1", 1);
    setenv("ONEFOLD_CACHE_DIR", cache, 1);
    return in_child(become_client);
}

static void change_a_byte(const char *path, long offset) {
    FILE *file = fopen(path, "r+");
    if (!file)
        abort();
    assert_int_equal(fseek(file, offset, SEEK_SET), 0);
    int byte = fgetc(file);
    assert_int_equal(fseek(file, offset, SEEK_SET), 0);
    assert_int_equal(fputc(byte ^ 1, file), byte ^ 1);
    assert_int_equal(fclose(file), 0);
}

TEST(damage_only_costs_a_compile) {
    char pattern[sizeof folder + 2];
    glob_t files;
    assert_non_null(mkdtemp(folder));
    assert_int_equal(run_client(folder), COMPILED);
    assert_int_equal(run_client(folder), FROM_CACHE);
    (void)snprintf(pattern, sizeof pattern, "%s/*", folder);
    assert_int_equal(glob(pattern, 0, nullptr, &files), 0);
    assert_int_equal(files.gl_pathc, 1);

    assert_int_equal(truncate(files.gl_pathv[0], 2000), 0);
    assert_int_equal(run_client(folder), COMPILED);
    change_a_byte(files.gl_pathv[0], 1500);
    assert_int_equal(run_client(folder), COMPILED);
    assert_int_equal(run_client(folder), FROM_CACHE);

    assert_int_equal(chmod(folder, 0777), 0);
    assert_int_equal(run_client(folder), COMPILED);
    assert_int_equal(unlink(files.gl_pathv[0]) || rmdir(folder), 0);
    globfree(&files);
}

TEST(an_unwritable_cache_only_costs_a_compile) {
    assert_int_equal(run_client("/dev/null/cache"), COMPILED);
}

TEST(a_missing_compiler_is_named) {
    setenv("ONEFOLD_NVRTC", "/dev/null/libnvrtc.so", 1);
    assert_int_equal(run_client("/dev/null/cache"), NO_COMPILER);
}

SUITE(CASE(damage_only_costs_a_compile), CASE(an_unwritable_cache_only_costs_a_compile),
      CASE(a_missing_compiler_is_named))
