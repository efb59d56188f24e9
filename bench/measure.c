#include "measure.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_CONTENDERS = 4, TURNS = 9 };
static int rows, rows_short;

void must(int status, const char *call) {
    if (status)
        give_up("%s gave %d. %s\n", call, status, of_error());
}

static double time_batch(contender *run, const task *t, int calls, bool queued) {
    struct timespec start, end;
    MUST(cudaDeviceSynchronize());
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int call = 0; call < calls; call++)
        run(t);
    if (queued)
        MUST(cudaDeviceSynchronize());
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e6 +
            (double)(end.tv_nsec - start.tv_nsec) / 1e3) /
           calls;
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void race(int count, contender *const *contenders, const task *tasks, bool queued, double *times) {
    double all[MOST_CONTENDERS][TURNS];
    int calls[MOST_CONTENDERS];
    for (int i = 0; i < count; i++) {
        time_batch(contenders[i], &tasks[i], 1, queued); /* loads or compiles the kernels */
        calls[i] = 2 + (int)(2000 / time_batch(contenders[i], &tasks[i], 2, queued));
    }
    for (int turn = 0; turn < TURNS; turn++)
        for (int i = 0; i < count; i++)
            all[i][turn] = time_batch(contenders[i], &tasks[i], calls[i], queued);
    for (int i = 0; i < count; i++) {
        qsort(all[i], TURNS, sizeof(double), by_size);
        times[i] = all[i][TURNS / 2];
    }
}

void print_header() {
    struct cudaDeviceProp card;
    MUST(cudaGetDeviceProperties(&card, 0));
    printf("%s, CUDA %d.%d. Microseconds a call; ratio = peer's time / onefold's.\n\n", card.name,
           CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    printf("| Work | onefold | Peer | Time | Ratio | Goal |\n|---|--:|---|--:|--:|---|\n");
}

void print_row(const char *work, double ours, const char *peer, double theirs, double goal) {
    bool is_short = theirs / ours < goal;
    rows++;
    rows_short += is_short;
    printf("| %s | %.1f | %s | %.1f | %.*f | %g%s |\n", work, ours, peer, theirs,
           theirs < ours ? 3 : 2, theirs / ours, goal, is_short ? ", short" : "");
    (void)fflush(stdout);
}

void print_summary() {
    printf("\n%d of %d rows reach their goal.\n", rows - rows_short, rows);
}
