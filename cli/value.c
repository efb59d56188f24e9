#include "value.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "npy.h"
#include "numbers.h"

static bool starts_with(const contents *c, const char *mark) {
    return !strncmp(c->bytes, mark, strlen(mark));
}

bool read_file(value *v) {
    contents *c = &v->source;
    if (starts_with(c, "PK\3\4"))
        return complain("%s is a zip archive, such as .npz or .xlsx; unzip it, or save it as .csv",
                        c->name);
    if (starts_with(c, "\37\213"))
        return complain("%s is compressed with gzip; pipe it from zcat, and pass - as the value",
                        c->name);
    if (starts_with(c, NPY_MAGIC) || has_extension(c->name, ".npy"))
        return read_npy(v);
    if ((starts_with(c, "\377\376") || starts_with(c, "\376\377")) && !convert_utf16(c))
        return false;
    if (memchr(c->bytes, 0, c->size < 4096 ? c->size : 4096))
        return complain("%s is neither text nor a .npy file; save it as one of those", c->name);
    bool read = read_table(v);
    release_contents(c);
    return read;
}

bool read_value(const char *name, const char *text, value *v) {
    size_t length = strlen(text);
    v->source = (contents){name, calloc(length + PADDING, 1), length, false};
    if (!v->source.bytes)
        return complain("cannot read %s: %m", name);
    number n;
    const char *start = (char *)memcpy(v->source.bytes, text, length) + strspn(text, " ");
    const char *end = read_number(start, &n);
    if (end && !end[strspn(end, " ")])
        return read_literal(v);
    /* Anything else may be a file's name; but if it is none, it may show what was meant. */
    if (strcmp(text, "-") != 0 && access(text, F_OK)) {
        if (*start == '[')
            return read_literal(v);
        if (!*start || *start == '(' || (end && (*end == ',' || *end == ' ')))
            return complain(
                "%s=%s is neither a file nor a number; write 2.5, or a list like [1,2,3]", name,
                text);
    }
    release_contents(&v->source);
    return load_contents(text, &v->source) && read_file(v);
}

void release_value(value *v) {
    release_contents(&v->source);
    free(v->elements);
}
