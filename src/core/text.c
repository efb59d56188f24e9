/* When open_memstream cannot grow, it drops text and sets no error. A stream of our own can tell.
 */
#include "core/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    char *text;
    size_t length, room;
    bool is_cut;
} buffer;

static ssize_t append(void *data, const char *bytes, size_t count) {
    buffer *b = data;
    if (b->length + count > b->room && !b->is_cut) {
        char *grown = realloc(b->text, b->room = 2 * b->length + count + 1);
        b->text = grown ? grown : b->text;
        b->is_cut = !grown;
    }
    if (!b->is_cut)
        b->length = (char *)mempcpy(b->text + b->length, bytes, count) - b->text;
    return (ssize_t)count;
}

of_status print_to_memory(of_status (*print)(FILE *, const void *), const void *data,
                          char **result) {
    buffer b = {};
    *result = nullptr;
    FILE *text = fopencookie(&b, "w", (cookie_io_functions_t){.write = append});
    if (!text)
        return fail_out_of_memory(BUFSIZ);
    of_status status = print(text, data);
    fputc(0, text);
    if (fclose(text) || b.is_cut)
        status = fail_out_of_memory(b.room);
    if (status)
        free(b.text);
    else
        *result = b.text;
    return status;
}
