#include "oracle.h"

#include <mpfr.h>

enum { EXACT_BITS = 4400 }; /* hold any sum of products of doubles */

/* X(type, C type, MPFR suffix, lowest, highest) */
#define INTEGERS(X)                                                                                \
    X(OF_INT8, int8_t, sj, INT8_MIN, INT8_MAX)                                                     \
    X(OF_INT16, int16_t, sj, INT16_MIN, INT16_MAX)                                                 \
    X(OF_INT32, int32_t, sj, INT32_MIN, INT32_MAX)                                                 \
    X(OF_INT64, int64_t, sj, INT64_MIN, INT64_MAX)                                                 \
    X(OF_UINT8, uint8_t, uj, 0, UINT8_MAX)                                                         \
    X(OF_UINT16, uint16_t, uj, 0, UINT16_MAX)                                                      \
    X(OF_UINT32, uint32_t, uj, 0, UINT32_MAX)                                                      \
    X(OF_UINT64, uint64_t, uj, 0, UINT64_MAX)

int type_bytes(of_type type) {
#define BYTES(code, c_type, ...) [code] = sizeof(c_type),
    static const int bytes[] = {INTEGERS(BYTES)[OF_FLOAT32] = 4, [OF_FLOAT64] = 8};
    return bytes[type];
}

bool type_is_float(of_type type) {
    return type == OF_FLOAT32 || type == OF_FLOAT64;
}

int64_t element_count(const of_array *x) {
    int64_t count = 1;
    for (int axis = 0; axis < x->rank; axis++)
        count *= x->shape[axis];
    return count;
}

void *element_at(const of_array *x, const of_array *domain, int64_t position) {
    if (x->flags & OF_LITERAL_)
        return (void *)&x->private_;
    int64_t offset = 0;
    for (int back = 1; back <= x->rank; back++) {
        int64_t length = domain->shape[domain->rank - back];
        if (x->shape[x->rank - back] > 1)
            offset += position % length * x->strides[x->rank - back];
        position /= length;
    }
    return (char *)x->data + offset * type_bytes(x->type);
}

static void read_value(mpfr_t value, of_type type, const void *from) {
#define READ(code, c_type, suffix, ...)                                                            \
    case code: mpfr_set_##suffix(value, *(const c_type *)from, MPFR_RNDN); break;
    switch (type) {
        INTEGERS(READ)
    case OF_FLOAT32: mpfr_set_flt(value, *(const float *)from, MPFR_RNDN); break;
    default: mpfr_set_d(value, *(const double *)from, MPFR_RNDN);
    }
}

static bool write_value(mpfr_t value, of_type type, void *to) {
    if (!type_is_float(type))
        mpfr_trunc(value, value);
#define WRITE(code, c_type, suffix, lowest, highest)                                               \
    case code:                                                                                     \
        if (mpfr_nan_p(value) || mpfr_cmp_si(value, lowest) < 0 ||                                 \
            mpfr_cmp_ui(value, highest) > 0)                                                       \
            return false;                                                                          \
        *(c_type *)to = (c_type)mpfr_get_##suffix(value, MPFR_RNDN);                               \
        return true;
    switch (type) {
        INTEGERS(WRITE)
    case OF_FLOAT32: *(float *)to = mpfr_nan_p(value) ? NAN : mpfr_get_flt(value, MPFR_RNDN); break;
    default: *(double *)to = mpfr_nan_p(value) ? NAN : mpfr_get_d(value, MPFR_RNDN);
    }
    return true;
}

static bool round_to(mpfr_t value, of_type type) {
    uint64_t stored;
    bool fits = write_value(value, type, &stored);
    if (fits)
        read_value(value, type, &stored);
    return fits;
}

static bool suits_float32(const of_array *x) {
    return x->flags & OF_LITERAL_ || x->type == OF_FLOAT32 || type_bytes(x->type) <= 2;
}

static bool is_strong_float32(const of_array *x) {
    return x->type == OF_FLOAT32 && !(x->flags & OF_LITERAL_);
}

static of_type computing_type(const problem *p) {
    const of_array *a = &p->a, *b = p->kind == SUM || p->kind == SUM_AXIS ? a : &p->b;
    if (!type_is_float(a->type) && !type_is_float(b->type))
        return p->kind == DIV ? OF_FLOAT64 : OF_INT64;
    bool single =
        suits_float32(a) && suits_float32(b) && (is_strong_float32(a) || is_strong_float32(b));
    return single ? OF_FLOAT32 : OF_FLOAT64;
}

static bool read_operand(mpfr_t value, const of_array *x, const void *element, of_type type) {
    read_value(value, x->type, element);
    return (x->type != OF_UINT64 || round_to(value, OF_INT64)) &&
           (x->type == type || round_to(value, type));
}

typedef struct {
    mpfr_t a, b, product, result;
    of_type type;
} workspace;

static bool map_element(const problem *p, workspace *w, int64_t position) {
    static int (*const functions[])(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t) = {
        [ADD] = mpfr_add, [SUB] = mpfr_sub, [MUL] = mpfr_mul, [DIV] = mpfr_div};
    const void *a = element_at(&p->a, &p->out, position);
    void *out = element_at(&p->out, &p->out, position);
    if (p->kind == COPY && p->a.type == p->out.type)
        return memcpy(out, a, type_bytes(p->a.type));
    if (p->kind == COPY) {
        read_value(w->result, p->a.type, a);
        return write_value(w->result, p->out.type, out);
    }
    if (!read_operand(w->a, &p->a, a, w->type) ||
        !read_operand(w->b, &p->b, element_at(&p->b, &p->out, position), w->type))
        return false;
    functions[p->kind](w->result, w->a, w->b, MPFR_RNDN);
    return round_to(w->result, w->type) && write_value(w->result, p->out.type, out);
}

static bool sum_element(const problem *p, workspace *w, int64_t position) {
    int64_t terms = element_count(&p->a), inner = 1;
    if (p->kind != SUM) {
        int axis = p->kind == SUM_AXIS ? (p->axis + p->a.rank) % p->a.rank : p->a.rank - 1;
        terms = p->a.shape[axis];
        while (++axis < p->a.rank)
            inner *= p->a.shape[axis];
    }
    mpfr_set_zero(w->result, terms ? -1 : 1);
    mpfr_set_ui(w->b, 1, MPFR_RNDN);
    for (int64_t term = 0; term < terms; term++) {
        int64_t at = (position / inner * terms + term) * inner + position % inner;
        if (!read_operand(w->a, &p->a, element_at(&p->a, &p->a, at), w->type) ||
            (p->kind >= DOT && !read_operand(w->b, &p->b, element_at(&p->b, &p->a, at), w->type)))
            return false;
        mpfr_mul(w->product, w->a, w->b, MPFR_RNDN);
        mpfr_add(w->result, w->result, w->product, MPFR_RNDN);
    }
    if (w->type == OF_INT64 && mpfr_zero_p(w->result))
        mpfr_set_zero(w->result, 1);
    return write_value(w->result, p->out.type, element_at(&p->out, &p->out, position));
}

of_status solve(const problem *p) {
    workspace w = {.type = p->kind == COPY ? p->out.type : computing_type(p)};
    if (type_is_float(w.type) && !type_is_float(p->out.type))
        return OF_ERROR_TYPE;
    mpfr_inits2(128, w.a, w.b, w.product, (mpfr_ptr)NULL);
    /* With twice a double's bits and two more, rounding one operation twice is harmless. */
    mpfr_init2(w.result, p->kind >= SUM ? EXACT_BITS : 128);
    bool fits = true;
    for (int64_t at = 0, count = element_count(&p->out); at < count && fits; at++)
        fits = (p->kind >= SUM ? sum_element : map_element)(p, &w, at);
    mpfr_clears(w.a, w.b, w.product, w.result, (mpfr_ptr)NULL);
    return fits ? OF_OK : OF_ERROR_OVERFLOW;
}

of_status call_library(of_context *with, const problem *p) {
    switch (p->kind) {
    case COPY: return of_copy(with, p->out, p->a);
    case ADD: return of_add(with, p->out, p->a, p->b);
    case SUB: return of_sub(with, p->out, p->a, p->b);
    case MUL: return of_mul(with, p->out, p->a, p->b);
    case DIV: return of_div(with, p->out, p->a, p->b);
    case SUM: return of_sum(with, p->out, p->a);
    case SUM_AXIS: return of_sum_axis(with, p->out, p->a, p->axis);
    case DOT: return of_dot(with, p->out, p->a, p->b);
    default: return of_matvec(with, p->out, p->a, p->b);
    }
}
