#include "contents.h"

#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 1 << 16 }; /* smaller files are quicker to read than to map */

/* The file goes over zeros that are a little longer. */
static bool map_file(int file, size_t size, contents *c) {
    char *bytes = mmap(nullptr, size + PADDING, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    *c = (contents){c->name, bytes, size, true};
    return mmap(bytes, size, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
}

static bool read_stream(int file, contents *c) {
    if (!isatty(file))
        begin_task("reading", c->name, 0);
    size_t room = 0;
    for (ssize_t got = 1; got; progress = c->size += got) {
        if (c->size == room) {
            char *larger = realloc(c->bytes, (room += room / 2 + CHUNK) + PADDING);
            if (!larger)
                return false;
            c->bytes = larger;
        }
        if ((got = read(file, c->bytes + c->size, room - c->size)) < 0)
            return false;
    }
    memset(c->bytes + c->size, 0, PADDING);
    return true;
}

bool load_contents(const char *path, contents *c) {
    bool is_standard = !strcmp(path, "-");
    *c = (contents){.name = is_standard ? "standard input" : path};
    int file = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts;
    bool loaded = file >= 0 && !fstat(file, &facts);
    if (loaded && S_ISREG(facts.st_mode) && facts.st_size > CHUNK && !lseek(file, 0, SEEK_CUR))
        loaded = map_file(file, facts.st_size, c);
    else if (loaded)
        loaded = read_stream(file, c);
    if (!loaded)
        say("cannot read %s: %m", c->name);
    if (file >= 0 && !is_standard)
        close(file);
    return loaded;
}

bool convert_utf16(contents *c) {
    size_t left = c->size, room = c->size / 2 * 3;
    char *from = c->bytes, *text = calloc(room + PADDING, 1), *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = converter != (iconv_t)-1;
    bool converted = opened && text && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    if (!converted)
        say("cannot read %s as UTF-16: %m; save it as UTF-8", c->name);
    if (opened)
        iconv_close(converter);
    release_contents(c);
    *c = (contents){c->name, text, to - text, false};
    return converted;
}

void release_contents(contents *c) {
    if (c->mapped)
        munmap(c->bytes, c->size + PADDING);
    else
        free(c->bytes);
    *c = (contents){.name = c->name};
}
