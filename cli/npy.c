#include "npy.h"

#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "numbers.h"

enum { MAGIC_BYTES = sizeof NPY_MAGIC - 1 };

/* NumPy's letter for a type's kind. It has no bfloat16. */
static char letter_of(of_type type) {
    return " iiiiuuuufff b"[type];
}

/* The header is a Python dict. Nothing here moves past its end, though some look there. */
typedef struct {
    const char *name, *at, *end;
    enum { HAS_NONE = 0, HAS_TYPE = 1, HAS_ORDER = 2, HAS_SHAPE = 4, HAS_ALL = 7 } found;
    of_type type;
    bool swapped, column_major;
    of_shape shape;
} header;

static bool refuse_header(const header *h) {
    return complain("%s has a damaged .npy header, at \"%s\"; save it again", h->name,
                    excerpt_of(h->at, h->end).text);
}

static bool takes(header *h, const char *word) {
    while (h->at < h->end && *h->at && strchr(" \t\r\n", *h->at))
        h->at++;
    size_t length = strlen(word);
    bool is_there = length <= (size_t)(h->end - h->at) && !memcmp(h->at, word, length);
    h->at += is_there ? length : 0;
    return is_there;
}

static bool read_string(header *h, excerpt *text) {
    const char *close =
        takes(h, "'") || takes(h, "\"") ? memchr(h->at, h->at[-1], h->end - h->at) : nullptr;
    if (!close)
        return refuse_header(h);
    *text = excerpt_of(h->at, close);
    h->at = close + 1;
    return true;
}

static bool read_type(header *h) {
    excerpt descr;
    if (takes(h, "["))
        return complain("%s holds records; save one field, as in numpy.save(file, x['name'])",
                        h->name);
    if (!read_string(h, &descr))
        return false;
    const char *code = descr.text + (*descr.text && strchr("<>|=", *descr.text));
    for (h->type = OF_INT8; h->type <= OF_BOOL; h->type++) {
        int size = of_type_size(h->type);
        h->swapped = *descr.text == '>' && size > 1;
        if (h->type != OF_BFLOAT16 && !strcmp(code, (char[]){letter_of(h->type), '0' + size, 0}))
            return true;
    }
    return complain("%s holds %s ('%s'); save bool, integers, or floats of up to 64 bits", h->name,
                    *code == 'O'                   ? "pickled Python objects"
                    : *code == 'c'                 ? "complex numbers"
                    : *code == 'U' || *code == 'S' ? "strings"
                                                   : "elements of another type",
                    descr.text);
}

static bool read_shape(header *h) {
    if (!takes(h, "("))
        return refuse_header(h);
    for (h->shape.rank = 0; !takes(h, ")");) {
        number length;
        const char *end = is_digit(*h->at) ? read_number(h->at, &length) : nullptr;
        if (!end || end > h->end || length.kind != WHOLE)
            return refuse_header(h);
        if (h->shape.rank == OF_MAX_RANK)
            return complain("%s has more than %d axes; reshape it", h->name, OF_MAX_RANK);
        h->shape.lengths[h->shape.rank++] = length.as.whole;
        h->at = end;
        takes(h, "L"); /* from Python 2 */
        if (!takes(h, ",") && *h->at != ')')
            return refuse_header(h);
    }
    return true;
}

static bool read_entry(header *h) {
    excerpt key;
    if (!read_string(h, &key))
        return false;
    unsigned which = !strcmp(key.text, "descr")           ? HAS_TYPE
                     : !strcmp(key.text, "fortran_order") ? HAS_ORDER
                     : !strcmp(key.text, "shape")         ? HAS_SHAPE
                                                          : 0;
    if (!which || !takes(h, ":"))
        return refuse_header(h);
    h->found |= which;
    if (which == HAS_ORDER)
        return (h->column_major = takes(h, "True")) || takes(h, "False") || refuse_header(h);
    return which == HAS_TYPE ? read_type(h) : read_shape(h);
}

static bool read_dict(header *h) {
    if (!takes(h, "{"))
        return refuse_header(h);
    while (!takes(h, "}")) {
        if (!read_entry(h))
            return false;
        takes(h, ",");
    }
    return h->found == HAS_ALL || refuse_header(h);
}

static bool read_header(const contents *c, header *h) {
    const unsigned char *version = (unsigned char *)c->bytes + MAGIC_BYTES;
    if (memcmp(c->bytes, NPY_MAGIC, c->size < MAGIC_BYTES ? c->size : MAGIC_BYTES) != 0)
        return complain("%s is not a .npy file; if it is a table, name it .csv or .txt", c->name);
    if (c->size > MAGIC_BYTES && (*version < 1 || *version > 3))
        return complain("%s is a .npy file of version %d, and onefold reads 1 to 3; save it again",
                        c->name, *version);
    size_t length = 0, length_bytes = *version == 1 ? 2 : 4, start = MAGIC_BYTES + 2 + length_bytes;
    memcpy(&length, version + 2, length_bytes);
    if (start + length > c->size)
        return complain("%s is a truncated .npy file: it ends inside its header, after %zu bytes; "
                        "copy it again",
                        c->name, c->size);
    *h = (header){.name = c->name, .at = c->bytes + start, .end = c->bytes + start + length};
    return read_dict(h);
}

/* For elements that are byte-swapped, or not aligned. */
static bool copy_elements(const header *h, size_t bytes, value *v) {
    size_t last = h->swapped ? of_type_size(h->type) - 1 : 0;
    char *copy = v->elements = malloc(bytes);
    if (!copy)
        return complain("%s is byte-swapped or unaligned, and too large to convert in memory; save "
                        "it again from x.astype(x.dtype.newbyteorder('='))",
                        h->name);
    begin_task("converting", h->name, 0);
    for (size_t block = 0; block < bytes; progress = block += 1 << 20)
        for (size_t i = block; i < bytes && i < block + (1 << 20); i++)
            copy[i] = h->end[i ^ last];
    return true;
}

bool read_npy(value *v) {
    header h;
    if (!read_header(&v->source, &h))
        return false;
    size_t size = of_type_size(h.type), needed = size,
           present = v->source.bytes + v->source.size - h.end;
    of_shape reversed = h.shape;
    for (int axis = 0; axis < h.shape.rank; axis++) {
        reversed.lengths[h.shape.rank - 1 - axis] = h.shape.lengths[axis];
        if (ckd_mul(&needed, needed, h.shape.lengths[axis]))
            needed = SIZE_MAX;
    }
    if (present < needed)
        return complain("%s is a truncated .npy file: its header promises %zu bytes of elements, "
                        "and %zu follow; copy it again",
                        h.name, needed, present);
    if (present > needed)
        return complain("%s has %zu more bytes after its array; save one array to a .npy file",
                        h.name, present - needed);
    if (needed && (h.swapped || (uintptr_t)h.end % size) && !copy_elements(&h, needed, v))
        return false;
    const void *elements = v->elements ? v->elements : h.end;
    v->view = h.column_major ? of_transpose(of_view(elements, h.type, reversed, nullptr))
                             : of_view(elements, h.type, h.shape, nullptr);
    return true;
}

npy_header make_npy_header(of_type type, of_shape shape) {
    enum { START = MAGIC_BYTES + 4, ALIGNMENT = 64 };
    npy_header h = {NPY_MAGIC "\1", START};
    h.size += sprintf(h.bytes + h.size, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                      of_type_size(type) > 1 ? '<' : '|', letter_of(type), of_type_size(type));
    for (int axis = 0; axis < shape.rank; axis++)
        h.size += sprintf(h.bytes + h.size, "%lld,", (long long)shape.lengths[axis]);
    h.size += sprintf(h.bytes + h.size, ")}");
    while (++h.size % ALIGNMENT)
        h.bytes[h.size - 1] = ' ';
    h.bytes[h.size - 1] = '\n';
    memcpy(h.bytes + START - 2, &(uint16_t){h.size - START}, 2);
    return h;
}
