/* One small pool of threads for the process. They sleep when idle. */
#ifndef CPU_POOL_H
#define CPU_POOL_H

#include <stdint.h>

/* The calling thread and its helpers. Only one team at a time has any. */
typedef struct {
    int size;
    int turns;   /* in which each takes its part, so that others can take over what it has left */
    bool counts; /* as a use of the pool */
} team;

#define ALONE ((team){.size = 1})

enum { MOST_THREADS = 256 };

/* Less work than this is done sooner than it is handed over. */
enum { NANOSECONDS_PER_THREAD = 2500 };

/* The cores in the calling thread's affinity mask, within a limit (0: none). */
int usable_threads(int limit);

/* As many threads as pay for `work`, in nanoseconds on one of them; at most `limit`. */
team gather_team(int64_t work, int limit);
void dismiss_team(team t);

/* Items of work, as one thread sees them. It gets neighbouring ones as long as they last. */
typedef struct {
    int64_t next, end;
    const struct job *job;
    int member, visited;
} items;

bool take_more(items *mine);

static inline bool next_item(items *mine, int64_t *item) {
    if (mine->next == mine->end && !(mine->job && take_more(mine)))
        return false;
    *item = mine->next++;
    return true;
}

/* Calls the task once on each thread that gets any of `count` items. It must take all it can. */
typedef void team_task(void *data, items *mine);
void run_team(team t, int64_t count, team_task *task, void *data);

#endif
