/* Times contenders side by side, and prints their ratios. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <onefold.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
#define POWER(n) ((int64_t)1 << (n))
#define MIB(n) ((int64_t)(n) << 20)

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

/* Each program defines these: what comes before a batch is timed, and the wait after it. */
void begin_batch(contender *run, const task *t);
void await_batch();
double microseconds();

typedef struct {
    const char *name;
    void (*run)(of_type type);
} group;
/* Runs those that are named in a list that ends in null, or else all. */
void run_groups(const group *groups, int count, char *const *names, of_type type);

/* Generous for a peer's rounding, yet far below one missing term in float64. */
double peer_error(of_type type, int64_t terms);

typedef struct {
    char text[100];
} label;
label describe(const char *work, of_array x);

void print_header(const char *title);
/* A goal of 0 is none. */
void print_row(const char *work, double ours, const char *peer, double theirs, double goal);
void print_summary();

#endif
