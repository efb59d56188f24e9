/* Reads a text table. Threads read pieces of it ahead, each on a copy of what is known so far. A
 * piece that holds anything new or wrong is read again in its turn, so they change no outcome. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "rows.h"

#ifndef PIECE_BYTES /* the fuzzer's are tiny */
#define PIECE_BYTES (1 << 20)
#endif
enum { MOST_THREADS = 16 };

typedef struct {
    alignas(128) table copy; /* threads share no cache line */
    cursor position;
    const char *end;
    pthread_t thread;
    bool is_started, is_read;
} piece;

typedef struct {
    table table;
    cursor position;
    const char *handed_out, *end; /* of the text */
    int threads;
    piece pieces[MOST_THREADS];
} reading;

static int count_threads() {
    cpu_set_t cores;
    const char *setting = getenv("ONEFOLD_THREADS");
    long count = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
    long limit = setting ? strtol(setting, nullptr, 10) : 0;
    limit = limit > 0 && limit < MOST_THREADS ? limit : MOST_THREADS;
    return (int)(count < limit ? count : limit);
}

static void *read_ahead(void *data) {
    piece *p = data;
    p->is_read = read_rows(&p->copy, &p->position, p->end);
    return nullptr;
}

/* The first piece is short, and has no thread: there is always something new in it. */
static void hand_out(reading *r, piece *p) {
    const char *begin = r->handed_out;
    ptrdiff_t bytes = r->table.found.width ? PIECE_BYTES : PIECE_BYTES / 16;
    const char *last =
        r->end - begin > bytes ? begin + bytes + strcspn(begin + bytes, "\r\n") : r->end;
    r->handed_out = p->end = last + strspn(last, "\r\n");
    number_list emptied = {.items = p->copy.list.items, .room = p->copy.list.room};
    memcpy(&p->copy, &r->table, sizeof p->copy);
    p->copy.list = emptied;
    p->copy.is_quiet = true;
    p->position = (cursor){begin, 1, r->position.separator};
    p->is_read = false;
    p->is_started = r->threads > 1 && r->table.found.width && begin < r->end &&
                    !pthread_create(&p->thread, nullptr, read_ahead, p);
}

static void await(piece *p) {
    if (p->is_started)
        pthread_join(p->thread, nullptr);
    p->is_started = false;
}

static bool take_back(reading *r, piece *p) {
    await(p);
    table *t = &r->table;
    /* NOLINTNEXTLINE(bugprone-*, cert-*): the padding was copied too */
    if (p->is_read && !memcmp(&p->copy.found, &t->found, sizeof t->found)) {
        r->position.at = p->position.at;
        r->position.line += p->position.line - 1;
        if (!extend(&t->list, &p->copy.list))
            return complain(NO_MEMORY, t->name);
    }
    if (!read_rows(t, &r->position, p->end))
        return false;
    progress = r->position.at - t->layout.rows.at;
    return *r->position.at || r->position.at == r->end ||
           complain("%s, line %lld: a zero byte is not text; the file may be damaged", t->name,
                    (long long)r->position.line);
}

static bool read_pieces(reading *r) {
    r->table.list.count = r->table.list.kinds = 0;
    r->table.found.width = 0;
    r->position = r->table.layout.rows;
    r->handed_out = r->position.at;
    hand_out(r, r->pieces);
    bool fine = take_back(r, r->pieces);
    for (int i = 0; fine && i < r->threads; i++)
        hand_out(r, &r->pieces[i]);
    for (int i = 0; fine && r->position.at < r->end; i = (i + 1) % r->threads)
        if ((fine = take_back(r, &r->pieces[i])))
            hand_out(r, &r->pieces[i]);
    for (int i = 0; i < r->threads; i++)
        await(&r->pieces[i]);
    return fine;
}

bool read_table(value *v) {
    const contents *text = &v->source;
    reading r = {.table = {.name = text->name, .found.marks = POINT},
                 .end = text->bytes + text->size,
                 .threads = count_threads()};
    table *t = &r.table;
    begin_task("reading", text->name, text->size);
    if (!find_layout(text, &t->layout))
        return false;
    bool read = (read_pieces(&r) || (t->found.marks == COMMA && read_pieces(&r))) && check_table(t);
    int64_t count = t->list.count, width = t->found.width;
    bool is_vector = width <= 1 || width == count;
    finish_list(&t->list, is_vector ? OF_SHAPE(count) : OF_SHAPE(count / width, width), v);
    for (int i = 0; i < r.threads; i++)
        free(r.pieces[i].copy.list.items);
    return read;
}
