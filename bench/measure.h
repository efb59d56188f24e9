/* Times contenders side by side, and prints their ratios. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <stdio.h>
#include <stdlib.h>

#include "peers.h"

typedef struct {
    of_array out, a, b;
} task;
typedef void contender(const task *t);

#define give_up(...) ((void)fprintf(stderr, __VA_ARGS__), exit(1))
/* Exits with a message unless the status, of any library, is 0. */
#define MUST(call) must((int)(call), #call)
void must(int status, const char *call);

/* Median microseconds a call, for each contender; they take turns. If `queued`, a batch of calls
 * is followed by one wait; otherwise each call waits for its own result. */
void race(int count, contender *const *contenders, const task *tasks, bool queued, double *times);

void print_header();
void print_row(const char *work, double ours, const char *peer, double theirs, double goal);
void print_summary();

#endif
