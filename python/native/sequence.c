/* Nested lists of numbers, to and from views. */
#include "operand.h"

#include <stdckdint.h>

typedef union {
    int64_t integer;
    double real;
} cell;

typedef struct {
    operand *operand;
    of_shape shape; /* as far as the first element of each level has shown it */
    cell *cells;    /* allocated once the shape is whole */
    int64_t count;
    bool has_integers, has_floats, has_huge_integers;
} gathering;

static bool refuse_ragged(const gathering *g) {
    return fail(ValueError, "%s is ragged; give all its rows one length and one depth",
                g->operand->name);
}

static bool holds_reals(const gathering *g) {
    return g->has_floats || g->has_huge_integers;
}

static bool allocate_cells(gathering *g) {
    size_t bytes = sizeof(cell);
    for (int axis = 0; axis < g->shape.rank; axis++)
        if (ckd_mul(&bytes, bytes, g->shape.lengths[axis]))
            bytes = SIZE_MAX;
    return (g->operand->copy = g->cells = PyMem_Malloc(bytes)) ||
           fail(MemoryError, "%s is too large to convert; pass an array", g->operand->name);
}

/* Readies the cells for numbers at this depth. If they are reals, so must all be. */
static bool admit(gathering *g, int depth, bool is_integer, bool is_float, bool is_huge) {
    if (depth != g->shape.rank)
        return refuse_ragged(g);
    if (!g->cells && !allocate_cells(g))
        return false;
    for (int64_t i = 0; (is_float || is_huge) && !holds_reals(g) && i < g->count; i++)
        g->cells[i].real = (double)g->cells[i].integer;
    g->has_integers |= is_integer;
    g->has_floats |= is_float;
    g->has_huge_integers |= is_huge;
    return true;
}

static bool gather_number(gathering *g, PyObject *number, int depth) {
    int overflow = 0;
    bool is_float = !PyLong_CheckExact(number) && PyFloat_Check(number);
    int64_t integer = is_float ? 0 : PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow && g->operand->role == INDEX)
        return refuse_huge(g->operand);
    if (!admit(g, depth, !is_float && !PyBool_Check(number), is_float, overflow))
        return false;
    g->cells[g->count++] =
        holds_reals(g) ? (cell){.real = PyFloat_AsDouble(number)} : (cell){integer};
    return !overflow || !PyErr_Occurred();
}

static bool admit_row(gathering *g, int depth, int64_t length) {
    if (depth == OF_MAX_RANK)
        return fail(ValueError, "%s is nested more than %d deep; flatten it", g->operand->name,
                    OF_MAX_RANK);
    if (!g->cells && depth == g->shape.rank)
        g->shape.lengths[g->shape.rank++] = length;
    return (depth < g->shape.rank && length == g->shape.lengths[depth]) || refuse_ragged(g);
}

static bool gather(gathering *g, PyObject *item, int depth);

static bool gather_row(gathering *g, PyObject *row, int depth) {
    Py_ssize_t length = PySequence_Size(row);
    bool fine = length >= 0 && admit_row(g, depth, length);
    for (Py_ssize_t i = 0; i < length && fine; i++) {
        PyObject *item = PySequence_GetItem(row, i);
        fine = item && gather(g, item, depth + 1);
        Py_XDECREF(item);
    }
    return fine && (length || admit(g, depth + 1, false, false, false));
}

static bool gather_view(gathering *g, const of_array *x, int depth) {
    int64_t count = 1;
    for (int axis = 0; axis < x->rank; axis++) {
        if (!admit_row(g, depth + axis, x->shape[axis]))
            return false;
        count *= x->shape[axis];
    }
    bool is_integer = x->type < OF_FLOAT32;
    if (!admit(g, depth + x->rank, is_integer, !is_integer && x->type != OF_BOOL, false))
        return false;
    of_array cells = of_view(g->cells + g->count, holds_reals(g) ? OF_FLOAT64 : OF_INT64,
                             shape_of(x->rank, x->shape), nullptr);
    g->count += count;
    PyThreadState *thread = release_gil_if(count > BRIEF_ELEMENTS);
    of_status status = of_copy(thread ? nullptr : host_context, cells, *x);
    regain_gil(thread);
    return status == OF_ERROR_OVERFLOW ? refuse_huge(g->operand) : succeeded(status);
}

/* An array among the items is vetted as it would be alone. */
static bool gather_array(gathering *g, PyObject *array, int depth) {
    operand x;
    char name[80];
    (void)snprintf(name, sizeof name, "%.64s[i]", g->operand->name);
    bool fine = take_operand(&x, array, name, INPUT) &&
                (x.gpu == ON_HOST || fail(TypeError, "%s is on a GPU; stack the arrays", name)) &&
                gather_view(g, &x.view, depth);
    release_operand(&x);
    return fine;
}

static bool gather(gathering *g, PyObject *item, int depth) {
    if (PyLong_CheckExact(item) || PyFloat_Check(item) || PyLong_Check(item))
        return gather_number(g, item, depth);
    if (is_sequence(item))
        return gather_row(g, item, depth);
    return gather_array(g, item, depth);
}

bool take_sequence(operand *x) {
    gathering g = {.operand = x};
    if (!gather_row(&g, x->object, 0))
        return false;
    if (g.has_huge_integers && !g.has_floats)
        return refuse_huge(x);
    of_type type = g.has_floats || !g.count ? OF_FLOAT64 : g.has_integers ? OF_INT64 : OF_BOOL;
    for (int64_t i = 0; type == OF_BOOL && i < g.count; i++)
        ((char *)g.cells)[i] = (char)g.cells[i].integer;
    return set_view(x, g.cells, type, g.shape.rank, g.shape.lengths, nullptr);
}

/* Such a scalar becomes 0 in a plain conversion, if the thread flushes to zero. */
static bool is_subnormal_float32(const of_array *x) {
    return x->type == OF_FLOAT32 && (*(uint32_t *)x->data << 1) - 1 < 0xffffff;
}

static PyObject *number_of(const of_array *x) {
    double wide;
    switch (is_subnormal_float32(x) ? OF_NO_TYPE : x->type) {
    case OF_BOOL: return PyBool_FromLong(*(uint8_t *)x->data);
    case OF_INT8: return PyLong_FromLong(*(int8_t *)x->data);
    case OF_INT16: return PyLong_FromLong(*(int16_t *)x->data);
    case OF_INT32: return PyLong_FromLong(*(int32_t *)x->data);
    case OF_INT64: return PyLong_FromLongLong(*(int64_t *)x->data);
    case OF_UINT8: return PyLong_FromLong(*(uint8_t *)x->data);
    case OF_UINT16: return PyLong_FromLong(*(uint16_t *)x->data);
    case OF_UINT32: return PyLong_FromLongLong(*(uint32_t *)x->data);
    case OF_UINT64: return PyLong_FromUnsignedLongLong(*(uint64_t *)x->data);
    case OF_FLOAT32: return PyFloat_FromDouble(*(float *)x->data);
    case OF_FLOAT64: return PyFloat_FromDouble(*(double *)x->data);
    default:
        return succeeded(of_copy(host_context, OF_SCALAR(wide), *x)) ? PyFloat_FromDouble(wide)
                                                                     : nullptr;
    }
}

PyObject *list_of(const of_array *x) {
    if (!x->rank)
        return number_of(x);
    PyObject *list = PyList_New(x->shape[0]);
    for (int64_t i = 0; list && i < x->shape[0]; i++) {
        of_array row = of_index(*x, 0, i);
        PyObject *item = list_of(&row);
        if (!item || PyList_SetItem(list, i, item))
            Py_CLEAR(list);
    }
    return list;
}
