/* A file is named after its key's hash. It holds the cubin, the whole key, and a hash of both. */
#include "cuda/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/hash.h"

#define PREFIX "onefold-kernel-"
enum { MOST_CACHED_FILES = 2048, MOST_FILE_BYTES = 1 << 26 };

typedef struct {
    char text[64];
} file_name;

static file_name name_for(uint64_t hash, const char *ending) {
    file_name name;
    (void)snprintf(name.text, sizeof name.text, PREFIX "%016llx%s", (unsigned long long)hash,
                   ending);
    return name;
}

static uint64_t hash_key(const char *key) {
    return hash_bytes(0, key, strlen(key));
}

static const char *setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : nullptr;
}

/* The files are code that will be run, so neither they nor their folder may be open to others. */
static bool is_trusted(int file, struct stat *status) {
    return !fstat(file, status) && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int open_folder(bool create) {
    const char *base, *rest = "";
    if (!(base = setting("ONEFOLD_CACHE_DIR"))) {
        rest = (base = setting("XDG_CACHE_HOME")) ? "/onefold" : "/.cache/onefold";
        base = base ? base : setting("HOME");
    }
    char path[PATH_MAX];
    if (!base || snprintf(path, sizeof path, "%s%s/", base, rest) >= (int)sizeof path)
        return -1;
    for (char *slash = path; create && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    struct stat status;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || is_trusted(folder, &status))
        return folder;
    close(folder);
    return -1;
}

static bool read_file(int file, const char *key, cubin *result) {
    struct stat status;
    size_t key_size = strlen(key), extra = key_size + sizeof(uint64_t);
    if (!is_trusted(file, &status) || (size_t)status.st_size <= extra ||
        status.st_size > MOST_FILE_BYTES)
        return false;
    *result = (cubin){malloc(status.st_size), status.st_size - extra};
    if (result->bytes && read(file, result->bytes, status.st_size) == status.st_size) {
        uint64_t hash = hash_bytes(hash_key(key), result->bytes, result->size);
        if (!memcmp(result->bytes + result->size, key, key_size) &&
            !memcmp(result->bytes + result->size + key_size, &hash, sizeof hash))
            return true;
    }
    free(result->bytes);
    return false;
}

bool read_cached(const char *key, cubin *result) {
    int folder = open_folder(false);
    if (folder < 0)
        return false;
    int file = openat(folder, name_for(hash_key(key), "").text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close(folder);
    if (file < 0)
        return false;
    bool found = read_file(file, key, result);
    close(file);
    return found;
}

static int is_ours(const struct dirent *entry) {
    return !strncmp(entry->d_name, PREFIX, strlen(PREFIX));
}

/* Removes the oldest file of a full cache. One that a killed process left half written ages too.
 * Says whether to go on, since processes that write at once may overfill it. */
static bool make_room(int folder) {
    struct dirent **entries = nullptr;
    int count = scandirat(folder, ".", &entries, is_ours, nullptr), oldest = -1;
    time_t oldest_time = 0;
    for (int i = 0; i < count && count >= MOST_CACHED_FILES; i++) {
        struct stat status;
        if (!fstatat(folder, entries[i]->d_name, &status, 0) &&
            (oldest < 0 || status.st_mtime < oldest_time)) {
            oldest = i;
            oldest_time = status.st_mtime;
        }
    }
    bool removed = oldest >= 0 && !unlinkat(folder, entries[oldest]->d_name, 0);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return removed && count > MOST_CACHED_FILES;
}

static bool write_all(int file, const void *bytes, size_t size) {
    return write(file, bytes, size) == (ssize_t)size;
}

void write_cached(const char *key, const cubin *kernel) {
    uint64_t unique, hash = hash_bytes(hash_key(key), kernel->bytes, kernel->size);
    int folder = getentropy(&unique, sizeof unique) ? -1 : open_folder(true);
    if (folder < 0)
        return;
    while (make_room(folder)) {
    }
    file_name draft = name_for(unique, ".part");
    int file = openat(folder, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0) {
        bool whole = write_all(file, kernel->bytes, kernel->size) &&
                     write_all(file, key, strlen(key)) && write_all(file, &hash, sizeof hash);
        if (close(file) || !whole ||
            renameat(folder, draft.text, folder, name_for(hash_key(key), "").text))
            unlinkat(folder, draft.text, 0);
    }
    close(folder);
}
