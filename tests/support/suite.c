#include "suite.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

of_context *context;
bool on_gpu;

int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text && *text ? (int)strtol(text, nullptr, 10) : otherwise;
}

long process_bytes(const char *field) {
    FILE *status = fopen("/proc/self/status", "r");
    long kibibytes = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (!strncmp(line, field, strlen(field)))
            kibibytes = strtol(line + strlen(field) + 1, nullptr, 10);
    assert_true(status && !fclose(status) && kibibytes);
    return kibibytes << 10;
}

void open_device(int argc, char **argv) {
    const char *device = argc > 1 ? argv[1] : "cpu";
    on_gpu = strcmp(device, "cpu") != 0;
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    if (!of_open(&context, device))
        return;
    bool may_skip =
        strstr(of_error(), "ONEFOLD_ISA") || (on_gpu && !setting("ONEFOLD_REQUIRE_GPU", 0));
    printf("%s: %s\n", may_skip ? "skipped" : "failed", of_error());
    exit(may_skip ? 77 : 1);
}

void expect_status(of_status status, of_status wanted, const char *words, const char *file,
                   int line) {
    if (status == wanted && strstr(of_error(), words))
        return;
    print_error("wanted status %d with \"%s\", got %d: %s\n", wanted, words, status,
                status ? of_error() : "");
    _fail(file, line);
}

pid_t start_child(int (*function)(void)) {
    pid_t child = fork();
    if (!child) {
        alarm(60);
        _exit(function());
    }
    return child;
}

int await_child(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
