#include "cpu/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "cpu/environment.h"

typedef struct {
    range_task *task;
    void *data;
    int64_t count, share;
    atomic_int_least64_t next;
} job;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t wanted, finished;
    job *current;
    int workers, vacancies, busy;
} thread_pool;

#define EMPTY_POOL                                                                                 \
    {PTHREAD_MUTEX_INITIALIZER,                                                                    \
     PTHREAD_COND_INITIALIZER,                                                                     \
     PTHREAD_COND_INITIALIZER,                                                                     \
     nullptr,                                                                                      \
     0,                                                                                            \
     0,                                                                                            \
     0}
static thread_pool pool = EMPTY_POOL;

int limit_threads(int64_t useful, int limit) {
    cpu_set_t cores;
    if (useful <= 1 || sched_getaffinity(0, sizeof cores, &cores))
        return 1;
    return (int)smaller(limit ? smaller(useful, limit) : useful, CPU_COUNT(&cores));
}

static void take_shares(job *j) {
    for (int64_t begin; (begin = atomic_fetch_add(&j->next, j->share)) < j->count;)
        j->task(j->data, begin, smaller(begin + j->share, j->count));
}

static void *serve(void *unused) {
    enter_ieee_modes();
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (!pool.vacancies)
            pthread_cond_wait(&pool.wanted, &pool.lock);
        pool.vacancies--;
        pool.busy++;
        job *j = pool.current;
        pthread_mutex_unlock(&pool.lock);
        take_shares(j);
        pthread_mutex_lock(&pool.lock);
        if (!--pool.busy)
            pthread_cond_signal(&pool.finished);
    }
    return unused;
}

/* Signals are left to the program's own threads. Fewer workers than asked for only cost time. */
static void hire(int workers) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    for (pthread_t thread;
         pool.workers < workers && !pthread_create(&thread, nullptr, serve, nullptr);
         pool.workers++)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &callers, nullptr);
}

static void forget_workers() {
    pool = (thread_pool)EMPTY_POOL;
}

[[gnu::constructor]] static void prepare_for_fork() {
    pthread_atfork(nullptr, nullptr, forget_workers);
}

static bool offer(job *j, int helpers) {
    pthread_mutex_lock(&pool.lock);
    bool idle = !pool.current;
    if (idle) {
        if (pool.workers < helpers)
            hire(helpers);
        pool.current = j;
        pool.vacancies = helpers;
        pthread_cond_broadcast(&pool.wanted);
    }
    pthread_mutex_unlock(&pool.lock);
    return idle;
}

void parallel_for(int threads, int64_t count, int64_t grain, range_task *task, void *data) {
    if (threads > 1 && count > grain) {
        job j = {task, data, count, divide_up(count, grain * threads * 4) * grain, 0};
        if (offer(&j, threads - 1)) {
            take_shares(&j);
            pthread_mutex_lock(&pool.lock);
            pool.vacancies = 0;
            while (pool.busy)
                pthread_cond_wait(&pool.finished, &pool.lock);
            pool.current = nullptr;
            pthread_mutex_unlock(&pool.lock);
            return;
        }
    }
    task(data, 0, count);
}
