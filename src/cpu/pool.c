/* A job's items are dealt out evenly, so that a repeated call finds each part in the same core's
 * cache. Nobody waits for a helper that has not started: its part is taken over.
 *
 * A helper marks itself busy and then looks whether the job is open. The caller closes the job and
 * then waits for those that are busy. So no helper reads a job that has ended. */
#include "cpu/pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/clock.h"
#include "cpu/environment.h"

enum {
    STACK_BYTES = 8 << 20,
    APART = 128,               /* bytes between what different threads write */
    SPIN_NANOSECONDS = 5000,   /* of waiting, before others are offered the core */
    IDLE_NANOSECONDS = 100000, /* of waiting, before sleeping */
    WAKE_NANOSECONDS = 60000,  /* of work, for each thread that has to be woken */
    TURN_NANOSECONDS = 20000,
    MOST_TURNS = 64
};

typedef struct job {
    team_task *task;
    void *data;
    int64_t count;
    team team;
    uint64_t number;
} job;

typedef struct {
    alignas(APART) atomic_uint_least64_t taken; /* a job's number * 256 + turns of it */
    atomic_bool busy;
    alignas(APART) atomic_int asleep;
    pthread_t thread;
} member;

/* A notice is a job's number * 1024 + its team's size * 2, plus 1 while it is open. */
static struct {
    alignas(APART) atomic_uint_least64_t notice;
    job job;
    alignas(APART) atomic_bool in_use;
    atomic_int_least64_t last_use;
    int helpers;
    cpu_set_t cores;
    member members[MOST_THREADS];
} pool;

static int size_in(uint64_t notice) {
    return (int)(notice % 1024 / 2);
}

/* One round of a wait, which began at *since unless that is 0. Says whether it has become long. */
static bool linger(int64_t *since) {
    int64_t now = nanoseconds();
    *since = *since ? *since : now;
    if (now - *since > SPIN_NANOSECONDS)
        sched_yield();
    return now - *since > IDLE_NANOSECONDS;
}

/* ---- Doing a job ---- */

static bool take_turn(const job *j, int owner, items *mine) {
    atomic_uint_least64_t *taken = &pool.members[owner].taken;
    uint64_t none = j->number * 256, seen = *taken, turn;
    do {
        turn = seen < none ? 0 : seen - none;
    } while (turn < (uint64_t)j->team.turns &&
             !atomic_compare_exchange_weak(taken, &seen, none + turn + 1));
    if (turn == (uint64_t)j->team.turns)
        return false;
    int64_t parts = j->team.size * j->team.turns, part = owner * j->team.turns + (int64_t)turn;
    int64_t each = j->count / parts, over = j->count % parts;
    mine->next = part * each + divide_up(part * over, parts);
    mine->end = (part + 1) * each + divide_up((part + 1) * over, parts);
    return true;
}

/* In a brief job, helpers that looked at each other's turns would only get in the way. */
bool take_more(items *mine) {
    const job *j = mine->job;
    int owners = mine->member && j->team.turns == 1 ? 1 : j->team.size;
    while (mine->next == mine->end && mine->visited < owners)
        mine->visited += !take_turn(j, (mine->member + mine->visited) % j->team.size, mine);
    return mine->next < mine->end;
}

static void take_part(int index) {
    items mine = {.job = &pool.job, .member = index};
    if (take_more(&mine))
        pool.job.task(pool.job.data, &mine);
}

/* Each wakes two more, since a waking takes microseconds. */
static void wake_followers(int index, int size) {
    for (int next = 2 * index + 1; next <= 2 * index + 2 && next < size; next++)
        if (pool.members[next].asleep && atomic_exchange(&pool.members[next].asleep, false))
            syscall(SYS_futex, &pool.members[next].asleep, FUTEX_WAKE_PRIVATE, 1);
}

static bool calls_on(int index, uint64_t notice, uint64_t served) {
    return notice / 2 != served / 2 && index < size_in(notice);
}

static uint64_t await_notice(int index, uint64_t served) {
    atomic_int *asleep = &pool.members[index].asleep;
    uint64_t notice;
    for (int64_t since = 0; !calls_on(index, notice = pool.notice, served);) {
        if (!linger(&since))
            continue;
        *asleep = true;
        if (!calls_on(index, pool.notice, served))
            syscall(SYS_futex, asleep, FUTEX_WAIT_PRIVATE, true, nullptr);
        *asleep = false;
        since = 0;
    }
    return notice;
}

static void *serve(void *data) {
    member *self = data;
    int index = (int)(self - pool.members);
    enter_modes(ROUND_TO_NEAREST);
    for (uint64_t notice = 0;;) {
        notice = await_notice(index, notice);
        wake_followers(index, size_in(notice));
        self->busy = true;
        if (notice % 2 && pool.notice == notice)
            take_part(index);
        atomic_store_explicit(&self->busy, false, memory_order_release);
    }
    return nullptr;
}

void run_team(team t, int64_t count, team_task *task, void *data) {
    t.size = (int)smaller(t.size, count);
    if (t.size <= 1) {
        task(data, &(items){.end = count});
        return;
    }
    pool.job = (job){task, data, count, t, pool.job.number + 1};
    uint64_t closed = pool.job.number * 1024 + 2 * (uint64_t)t.size;
    pool.notice = closed + 1;
    wake_followers(0, t.size);
    take_part(0);
    pool.notice = closed;
    int64_t since = 0;
    for (int index = 1; index < t.size; index++)
        while (pool.members[index].busy)
            if (linger(&since))
                usleep(20);
}

/* ---- Teams ---- */

static int count_cores(cpu_set_t *cores, int limit) {
    if (sched_getaffinity(0, sizeof *cores, cores))
        return 1;
    return (int)smaller(CPU_COUNT(cores), limit ? smaller(limit, MOST_THREADS) : MOST_THREADS);
}

int usable_threads(int limit) {
    cpu_set_t cores;
    return count_cores(&cores, limit);
}

/* Signals are left to the program's own threads. Fewer helpers than asked for only cost time. */
static void hire(int helpers) {
    sigset_t all, callers;
    pthread_attr_t roomy;
    pthread_attr_init(&roomy);
    pthread_attr_setstacksize(&roomy, STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    for (; pool.helpers < helpers; pool.helpers++) {
        member *next = &pool.members[pool.helpers + 1];
        if (pthread_create(&next->thread, &roomy, serve, next))
            break;
        pthread_setname_np(next->thread, "onefold");
        pthread_detach(next->thread);
    }
    pthread_sigmask(SIG_SETMASK, &callers, nullptr);
    pthread_attr_destroy(&roomy);
}

static int enlist(int wanted, const cpu_set_t *cores) {
    if (!CPU_EQUAL(cores, &pool.cores)) {
        pool.cores = *cores;
        for (int index = 1; index <= pool.helpers; index++)
            pthread_setaffinity_np(pool.members[index].thread, sizeof *cores, cores);
    }
    if (pool.helpers < wanted - 1)
        hire(wanted - 1);
    return (int)smaller(wanted, pool.helpers + 1);
}

/* Soon after one use, the helpers are awake, or else worth waking for the calls to come. */
team gather_team(int64_t work, int limit) {
    if (limit == 1 || pool.in_use)
        return ALONE;
    bool recent = nanoseconds() - pool.last_use < IDLE_NANOSECONDS;
    int64_t useful = work / (recent ? NANOSECONDS_PER_THREAD : WAKE_NANOSECONDS);
    team t = {.size = 1, .counts = true};
    cpu_set_t cores;
    if (useful < 2 || (useful = smaller(useful, count_cores(&cores, limit))) < 2 ||
        atomic_exchange(&pool.in_use, true))
        return t;
    t.size = enlist((int)useful, &cores);
    t.turns = (int)larger(1, smaller(work / t.size / TURN_NANOSECONDS, MOST_TURNS));
    if (t.size == 1)
        pool.in_use = false;
    return t;
}

void dismiss_team(team t) {
    if (t.counts)
        atomic_store_explicit(&pool.last_use, nanoseconds(), memory_order_relaxed);
    if (t.size > 1)
        atomic_store_explicit(&pool.in_use, false, memory_order_release);
}

static void forget_helpers() {
    size_t members = smaller(pool.helpers + 2, MOST_THREADS); /* one may have been half hired */
    memset(&pool, 0, offsetof(typeof(pool), members) + members * sizeof(member));
}

[[gnu::constructor]] static void prepare_for_fork() {
    pthread_atfork(nullptr, nullptr, forget_helpers);
}
