/* A file's bytes, in memory. */
#ifndef CLI_CONTENTS_H
#define CLI_CONTENTS_H

#include "report.h"

/* This many zeros follow the bytes, so that readers can look ahead. */
enum { PADDING = 16 };

typedef struct {
    const char *name; /* for messages */
    char *bytes;
    size_t size;
    bool mapped;
} contents;

/* "-" is standard input. The contents must be released even if this fails. */
bool load_contents(const char *path, contents *c);
/* Replaces UTF-16 that starts with a byte-order mark by UTF-8. */
bool convert_utf16(contents *c);
void release_contents(contents *c);

#endif
