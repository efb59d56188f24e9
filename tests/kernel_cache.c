/* The disk cache, as one process after another sees it. The program runs itself for each. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/suite.h"

enum { KILLED = -1, FROM_CACHE = 10, COMPILED, NO_COMPILER };
enum { MOST_FILES = 2048 };

static char folder[32];
static glob_t files;

/* A doomed client is killed halfway through its first write to the cache. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int file, const void *bytes, size_t count) {
    char link[32], path[PATH_MAX] = {};
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    bool dies = getenv("ONEFOLD_TEST_DOOMED") && readlink(link, path, sizeof path - 1) > 0 &&
                strstr(path, "/onefold-kernel-");
    ssize_t written = syscall(SYS_write, file, bytes, dies ? count / 2 : count);
    return dies ? raise(SIGKILL) : written;
}

[[gnu::constructor]] static void act_as_client() {
    if (!getenv("ONEFOLD_TEST_CLIENT"))
        return;
    int x[] = {1, 2}, y[2] = {};
    if (of_open(&context, "cuda"))
        _exit(strstr(of_error(), "NVRTC is missing") ? NO_COMPILER : 1);
    if (setting("ONEFOLD_TEST_CLIENT", 0) % 2
            ? of_add(context, OF_ARRAY(y), OF_ARRAY(x), OF_ARRAY(x)) || y[0] != 2 || y[1] != 4
            : of_mul(context, OF_ARRAY(y), OF_ARRAY(x), OF_ARRAY(x)) || y[0] != 1 || y[1] != 4)
        _exit(1);
    _exit(of_last_call(context).compiled ? COMPILED : FROM_CACHE);
}

static int become_client() {
    return execl("/proc/self/exe", "client", (char *)nullptr);
}

/* Odd and even clients need different kernels. */
static pid_t start_client(const char *cache, int number, bool is_doomed) {
    setenv("ONEFOLD_TEST_CLIENT", number % 2 ? "1" : "2", 1);
    setenv("ONEFOLD_CACHE_DIR", cache, 1);
    assert_int_equal(is_doomed ? setenv("ONEFOLD_TEST_DOOMED", "1", 1) : 0, 0);
    pid_t client = start_child(become_client);
    unsetenv("ONEFOLD_TEST_DOOMED");
    return client;
}

static int run_client(const char *cache) {
    return await_child(start_client(cache, 1, false));
}

/* Leaves them in `files`. */
static size_t count_files(const char *ending) {
    char pattern[64];
    (void)snprintf(pattern, sizeof pattern, "%s/*%s", folder, ending);
    globfree(&files);
    files = (glob_t){};
    return glob(pattern, 0, nullptr, &files) ? 0 : files.gl_pathc;
}

static int make_folder(void **) {
    return !mkdtemp(strcpy(folder, "kernel-cache-XXXXXX"));
}

static int remove_folder(void **) {
    for (size_t left = count_files(""); left;)
        unlink(files.gl_pathv[--left]);
    return rmdir(folder);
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
    assert_int_equal(run_client(folder), COMPILED);
    assert_int_equal(run_client(folder), FROM_CACHE);
    assert_int_equal(count_files(""), 1);

    assert_int_equal(truncate(files.gl_pathv[0], 2000), 0);
    assert_int_equal(run_client(folder), COMPILED);
    change_a_byte(files.gl_pathv[0], 1500);
    assert_int_equal(run_client(folder), COMPILED);
    assert_int_equal(run_client(folder), FROM_CACHE);
}

TEST(processes_fill_it_together_and_one_is_killed_while_writing) {
    enum { CLIENTS = 6 };
    pid_t clients[CLIENTS];
    assert_int_equal(await_child(start_client(folder, 1, true)), KILLED);
    assert_true(count_files("") == 1 && count_files(".part") == 1);
    for (int i = 0; i < CLIENTS; i++)
        clients[i] = start_client(folder, i, i == 0);
    for (int i = 0; i < CLIENTS; i++) {
        int outcome = await_child(clients[i]);
        assert_true(outcome == FROM_CACHE || outcome == (i ? COMPILED : KILLED));
    }
    for (int i = 0; i < 2; i++)
        assert_int_equal(await_child(start_client(folder, i, false)), FROM_CACHE);
    assert_int_equal(count_files("") - count_files(".part"), 2);
}

/* Neither is the file that is there read, nor another written. */
static void assert_folder_is_shunned() {
    for (int i = 0; i < 2; i++)
        assert_int_equal(await_child(start_client(folder, i, false)), COMPILED);
    assert_int_equal(count_files(""), 1);
}

TEST(what_others_can_write_to_is_not_trusted) {
    static const mode_t modes[] = {0720, 0702, 01777};
    assert_int_equal(run_client(folder), COMPILED);
    for (size_t i = 0; i < COUNT(modes); i++) {
        assert_int_equal(chmod(folder, modes[i]), 0);
        assert_folder_is_shunned();
    }
    assert_int_equal(chmod(folder, 0755), 0);
    assert_int_equal(run_client(folder), FROM_CACHE);
    assert_int_equal(chmod(files.gl_pathv[0], 0666), 0);
    assert_int_equal(run_client(folder), COMPILED);
}

/* The file may date from when the folder was open to all. */
TEST(what_others_own_is_not_trusted) {
    uid_t other = geteuid() + 1;
    assert_int_equal(run_client(folder), COMPILED);
    if (chown(folder, other, -1)) /* which takes privileges */
        skip();
    assert_folder_is_shunned();
    assert_int_equal(chown(folder, geteuid(), -1) || chown(files.gl_pathv[0], other, -1), 0);
    assert_int_equal(run_client(folder), COMPILED);
    assert_int_equal(run_client(folder), FROM_CACHE);
}

/* Processes that write at once may each add a file and remove the same one. */
TEST(an_overfull_cache_loses_its_oldest_files) {
    for (int i = 0; i < MOST_FILES + 5; i++) {
        char path[100];
        (void)snprintf(path, sizeof path, "%s/onefold-kernel-%d%s", folder, i,
                       i < 6 ? ".part" : "");
        int file = creat(path, 0600);
        assert_false(file < 0 || futimens(file, (struct timespec[]){{i, 0}, {i, 0}}) ||
                     close(file));
    }
    assert_int_equal(run_client(folder), COMPILED);
    assert_true(count_files("") == MOST_FILES && !count_files(".part"));
    assert_int_equal(run_client(folder), FROM_CACHE);
}

TEST(an_unwritable_cache_only_costs_a_compile) {
    assert_int_equal(run_client("/dev/null/cache"), COMPILED);
}

TEST(a_missing_compiler_is_named) {
    setenv("ONEFOLD_NVRTC", "/dev/null/libnvrtc.so", 1);
    assert_int_equal(run_client("/dev/null/cache"), NO_COMPILER);
}

#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)
SUITE(IN_FOLDER(damage_only_costs_a_compile),
      IN_FOLDER(processes_fill_it_together_and_one_is_killed_while_writing),
      IN_FOLDER(what_others_can_write_to_is_not_trusted), IN_FOLDER(what_others_own_is_not_trusted),
      IN_FOLDER(an_overfull_cache_loses_its_oldest_files),
      CASE(an_unwritable_cache_only_costs_a_compile), CASE(a_missing_compiler_is_named))
