/* A total as bytes. Equal totals give equal bytes. */
#include <endian.h>

#include "core/error.h"
#include "total/total.h"

enum { VERSION = 1, NEGATIVE = 128 };

/* Then come the digits and a checksum, each a little-endian uint32. */
typedef struct {
    char name[4];
    uint8_t version, flags;
    uint8_t first, count; /* of the limbs from the lowest to the highest that are not zero */
} heading;

static const char name[4] = {'O', 'F', 'A', 'C'};

static size_t size_for(int digits) {
    return sizeof(heading) + 4 * ((size_t)digits + 1);
}

static_assert(sizeof(heading) + 4L * (TOTAL_LIMBS + 1) <= OF_MAX_SAVED_BYTES);

/* CRC-32, as in zlib. */
static uint32_t checksum(const unsigned char *bytes, size_t size) {
    uint32_t crc = ~0U;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (0xedb88320 & -(crc & 1));
    }
    return ~crc;
}

static unsigned char *put_word(unsigned char *to, uint32_t word) {
    word = htole32(word);
    return mempcpy(to, &word, sizeof word);
}

static uint32_t word_at(const unsigned char *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return le32toh(word);
}

size_t save_total(total t, unsigned char *bytes) {
    heading h = {.version = VERSION, .flags = t.flags | (take_sign(&t) ? NEGATIVE : 0)};
    int end = TOTAL_LIMBS;
    while (end && !t.limbs[end - 1])
        end--;
    while (h.first < end && !t.limbs[h.first])
        h.first++;
    h.count = end - h.first;
    memcpy(h.name, name, sizeof name);
    unsigned char *next = mempcpy(bytes, &h, sizeof h);
    for (int k = h.first; k < end; k++)
        next = put_word(next, (uint32_t)t.limbs[k]);
    return put_word(next, checksum(bytes, next - bytes)) - bytes;
}

static of_status refuse(const char *problem) {
    return fail(OF_ERROR_ARGUMENT,
                "the bytes %s; pass exactly those that were saved, as binary data", problem);
}

of_status load_total(total *t, const unsigned char *bytes, size_t size) {
    heading h;
    if (size < size_for(0) || memcmp(bytes, name, sizeof name) != 0)
        return refuse("are not a saved accumulator");
    memcpy(&h, bytes, sizeof h);
    if (h.version > VERSION)
        return fail(
            OF_ERROR_ARGUMENT,
            "the bytes are damaged, or in format %d from a later onefold; load them with that",
            h.version);
    if (size != size_for(h.count))
        return refuse(size < size_for(h.count) ? "are cut short or damaged"
                                               : "are too many or damaged");
    if (word_at(bytes + size - 4) != checksum(bytes, size - 4) || h.first + h.count > TOTAL_LIMBS)
        return refuse("are damaged");

    *t = (total){.flags = h.flags & TOTAL_FLAGS};
    for (int k = 0; k < h.count; k++)
        t->limbs[h.first + k] =
            (h.flags & NEGATIVE ? -1L : 1L) * word_at(bytes + sizeof h + 4L * k);
    unsigned char again[OF_MAX_SAVED_BYTES];
    int usual = SAW_ANY_TERM | SAW_OTHER_THAN_MINUS_ZERO;
    bool flags_suit =
        (t->flags & usual) == (unsigned)usual || (!h.count && !(t->flags & ~SAW_ANY_TERM));
    if (!flags_suit || settle_total(t) || save_total(*t, again) != size ||
        memcmp(again, bytes, size) != 0)
        return refuse("are not as onefold saves them");
    return OF_OK;
}
