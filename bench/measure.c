#include "measure.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { MOST_CONTENDERS = 4, TURNS = 9 };
static int rows, rows_short;

void must(int status, const char *call) {
    if (status)
        give_up("%s gave %d. %s\n", call, status, of_error());
}

double microseconds() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double time_batch(contender *run, const task *t, int calls, bool queued) {
    begin_batch(run, t);
    double start = microseconds();
    for (int call = 0; call < calls; call++)
        run(t);
    if (queued)
        await_batch();
    return (microseconds() - start) / calls;
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void race(int count, contender *const *contenders, const task *tasks, bool queued, double *times) {
    double all[MOST_CONTENDERS][TURNS];
    int calls[MOST_CONTENDERS];
    for (int i = 0; i < count; i++) {
        contenders[i](&tasks[i]); /* loads or compiles the kernels */
        double each = time_batch(contenders[i], &tasks[i], 1, queued);
        calls[i] = 1 + (each < 10000) + (int)(2000 / each);
    }
    for (int turn = 0; turn < TURNS; turn++)
        for (int i = 0; i < count; i++)
            all[i][turn] = time_batch(contenders[i], &tasks[i], calls[i], queued);
    for (int i = 0; i < count; i++) {
        qsort(all[i], TURNS, sizeof(double), by_size);
        times[i] = all[i][TURNS / 2];
    }
}

void run_groups(const group *groups, int count, char *const *names, of_type type) {
    for (const group *g = groups; g < groups + count; g++) {
        bool chosen = !*names;
        for (char *const *name = names; *name; name++)
            chosen |= !strcmp(*name, g->name);
        if (chosen)
            g->run(type);
    }
}

double peer_error(of_type type, int64_t terms) {
    return sqrt((double)terms) * (type == OF_FLOAT32 ? 1e-3 : 1e-11);
}

static label count_text(int64_t count) {
    label l;
    if (count < 1024 || count & (count - 1))
        (void)snprintf(l.text, sizeof l.text, "%lld", (long long)count);
    else
        (void)snprintf(l.text, sizeof l.text, "2^%d", __builtin_ctzll(count));
    return l;
}

label describe(const char *work, of_array x) {
    label l;
    (void)snprintf(l.text, sizeof l.text, "%s, %s, %.20s%s%.20s%s", work, of_type_name(x.type),
                   count_text(x.shape[0]).text, x.rank > 1 ? " x " : "",
                   x.rank > 1 ? count_text(x.shape[1]).text : "",
                   (uintptr_t)x.data % 16 ? ", unaligned" : "");
    return l;
}

void print_header(const char *title) {
    printf("\n%s. Microseconds a call; ratio = peer's time / onefold's.\n\n", title);
    printf("| Work | onefold | Peer | Time | Ratio | Goal |\n|---|--:|---|--:|--:|---|\n");
}

void print_row(const char *work, double ours, const char *peer, double theirs, double goal) {
    bool is_short = theirs / ours < goal;
    char wanted[32];
    (void)snprintf(wanted, sizeof wanted, "%g", goal);
    rows += goal > 0;
    rows_short += is_short;
    int decimals = fmin(ours, theirs) < 1 ? 3 : 1;
    printf("| %s | %.*f | %s | %.*f | %.*f | %s%s |\n", work, decimals, ours, peer, decimals,
           theirs, theirs < ours ? 3 : 2, theirs / ours, goal ? wanted : "-",
           is_short ? ", short" : "");
    (void)fflush(stdout);
}

void print_summary() {
    printf("\n%d of %d rows reach their goal.\n", rows - rows_short, rows);
}
