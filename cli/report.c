#include "report.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { TICK_MICROSECONDS = 100000, QUIET_TICKS = 5 };

atomic_size_t progress;

/* Under stderr's lock. */
static struct {
    const char *verb, *subject; /* no subject: computing */
    size_t total, read_before;
    int ticks;
    bool showing, has_ticker;
} task;

static size_t bytes_from_disk() {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) ? 0 : (size_t)usage.ru_inblock * 512;
}

static void erase() {
    if (task.showing)
        fputs("\r\033[K", stderr);
    task.showing = false;
}

static void show() {
    size_t done = task.subject ? progress : bytes_from_disk() - task.read_before;
    erase();
    if (!task.subject)
        fprintf(stderr, "%s: %d s, %zu MB read from disk", task.verb,
                task.ticks / (1000000 / TICK_MICROSECONDS), done / 1000000);
    else if (task.total)
        fprintf(stderr, "%s %.40s: %zu%%", task.verb, task.subject, done * 100 / task.total);
    else
        fprintf(stderr, "%s %.40s: %zu MB", task.verb, task.subject, done / 1000000);
    task.showing = true;
}

static void *tick(void *unused) {
    for (;;) {
        usleep(TICK_MICROSECONDS);
        flockfile(stderr);
        if (task.verb && ++task.ticks >= QUIET_TICKS)
            show();
        funlockfile(stderr);
    }
    return unused;
}

void begin_task(const char *verb, const char *subject, size_t total) {
    pthread_t ticker;
    flockfile(stderr);
    erase();
    task.verb = verb;
    task.subject = subject;
    task.total = total;
    task.ticks = 0;
    progress = 0;
    if (!task.has_ticker && isatty(STDERR_FILENO))
        task.has_ticker =
            !pthread_create(&ticker, nullptr, tick, nullptr) && !pthread_detach(ticker);
    funlockfile(stderr);
}

void begin_computing() {
    task.read_before = bytes_from_disk();
    begin_task("computing", nullptr, 0);
}

void end_task() {
    begin_task(nullptr, nullptr, 0);
}

void say(const char *format, ...) {
    int cause = errno; /* for %m */
    end_task();
    va_list arguments;
    va_start(arguments, format);
    fputs("onefold: ", stderr);
    errno = cause;
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

bool succeeded(of_status status) {
    return !status || complain("%s", strstr(of_error(), ": ") + 2); /* after the function's name */
}

excerpt excerpt_of(const char *begin, const char *end) {
    excerpt e = {""};
    size_t length = end - begin, most = sizeof e.text - sizeof "...";
    if (length > most) {
        for (length = most; length && (begin[length] & 0xc0) == 0x80;)
            length--;
        strcpy(e.text + length, "...");
    }
    for (size_t i = 0; i < length; i++)
        e.text[i] = (unsigned char)begin[i] < ' ' || begin[i] == '\177'
                        ? (begin[i] == '\t' ? ' ' : '?')
                        : begin[i];
    return e;
}
