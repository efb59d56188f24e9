#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "npy.h"
#include "print.h"

static char draft[PATH_MAX]; /* the unfinished file, or empty */

static void die_tidily(int signal_number) {
    static const char message[] = "onefold: a file shrank or its disk failed while it was in use\n";
    if (*draft)
        unlink(draft);
    if (signal_number == SIGBUS) /* which is how a mapped file reports errors */
        _exit(write(STDERR_FILENO, message, sizeof message - 1) ? 1 : 2);
    raise(signal_number);
}

static void catch_signals() {
    static const int fatal[] = {SIGBUS, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
    struct sigaction tidy = {.sa_handler = die_tidily, .sa_flags = SA_RESETHAND}, before;
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (!sigaction(fatal[i], nullptr, &before) && before.sa_handler != SIG_IGN)
            sigaction(fatal[i], &tidy, nullptr);
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on files' sizes is an ordinary error */
}

static bool refuse(const output *o) {
    return complain("cannot write %s: %m", o->path ? o->path : "to standard output");
}

/* The draft gets the owner and permissions of the file that it will replace, or a new file's. */
static bool open_draft(output *o, const struct stat *old) {
    const char *slash = strrchr(o->target, '/');
    char name[PATH_MAX];
    (void)snprintf(name, sizeof name, "%.*s.onefold-XXXXXX",
                   slash ? (int)(slash + 1 - o->target) : 0, o->target);
    int file = mkostemp(name, O_CLOEXEC);
    if (file < 0)
        return false;
    memcpy(draft, name, sizeof draft);
    mode_t mask = umask(0), mode = old ? old->st_mode & 0777 : 0666 & ~mask;
    umask(mask);
    if (old && fchown(file, old->st_uid, old->st_gid) && fchown(file, -1, old->st_gid))
        mode &= ~S_IRWXG;     /* it was meant for another group */
    (void)fchmod(file, mode); /* some file systems have no modes */
    int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); /* in case that one is closed */
    close(file);
    return (o->stream = fdopen(moved, "w+"));
}

bool open_output(output *o, const char *path, bool is_dry) {
    path = is_dry ? nullptr : path;
    *o = (output){.path = path, .is_dry = is_dry, .stream = path ? nullptr : stdout};
    catch_signals();
    if (!path)
        return true;
    if (!(o->is_npy = has_extension(path, ".npy")) && !has_extension(path, ".csv"))
        return complain("-o %s has no known format; end its name in .npy or .csv", path);
    struct stat old;
    o->replaces = !lstat(path, &old);
    if (o->replaces && (stat(path, &old) || !S_ISREG(old.st_mode)))
        return complain("-o %s is not an ordinary file; name one, or leave -o out", path);
    o->target = o->replaces ? realpath(path, nullptr) : strdup(path);
    return (o->target && !(o->replaces && access(path, W_OK)) &&
            open_draft(o, o->replaces ? &old : nullptr)) ||
           refuse(o);
}

/* Reserving a file's blocks first turns a full disk into an error here, not a signal later. */
static bool map_result(output *o) {
    int file = o->is_npy ? fileno(o->stream) : -1;
    if (o->is_npy && (errno = posix_fallocate(file, 0, (off_t)o->bytes)))
        return refuse(o);
    char *memory =
        mmap(nullptr, o->bytes += !o->bytes, o->is_dry ? PROT_NONE : PROT_READ | PROT_WRITE,
             o->is_npy ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
    if (memory == MAP_FAILED)
        return o->is_npy ? refuse(o)
                         : complain("the result needs %zu bytes, which memory lacks; write it to a "
                                    ".npy file with -o",
                                    o->bytes);
    o->memory = memory;
    (void)madvise(memory, o->bytes, MADV_HUGEPAGE);
    return true;
}

bool make_room(output *o, of_type type, of_shape shape) {
    if (o->is_npy && type == OF_BFLOAT16)
        return complain("a .npy file cannot hold bfloat16; add --dtype float32");
    if (o->path && !o->is_npy && shape.rank > 2)
        return complain("the result has %d axes, and a .csv file holds 2; write .npy", shape.rank);
    npy_header header = o->is_npy ? make_npy_header(type, shape) : (npy_header){};
    o->bytes = of_type_size(type);
    for (int axis = 0; axis < shape.rank; axis++)
        o->bytes *= shape.lengths[axis]; /* the library has limited their product */
    o->bytes += header.size;
    if (!map_result(o))
        return false;
    memcpy(o->memory, header.bytes, header.size);
    o->result = of_view(o->memory + header.size, type, shape, nullptr);
    return true;
}

/* Without fsync, a crash could leave neither the old file nor the new. */
bool finish_output(output *o) {
    if (o->path)
        begin_task("writing", o->path, o->bytes);
    if (o->is_npy)
        progress = o->bytes;
    else
        print_array(o->stream, o->result, o->path ? ',' : ' ');
    if (fflush(o->stream) || ferror(o->stream))
        return refuse(o);
    if (!o->path)
        return true;
    if (o->replaces && fsync(fileno(o->stream)))
        return refuse(o);
    bool closed = !fclose(o->stream);
    o->stream = nullptr;
    if (!closed || rename(draft, o->target))
        return refuse(o);
    *draft = 0;
    return true;
}

void close_output(output *o) {
    end_task();
    if (o->memory)
        munmap(o->memory, o->bytes);
    if (o->path && o->stream)
        fclose(o->stream);
    if (*draft)
        unlink(draft);
    free(o->target);
}
