/* Nested lists of numbers, to and from views. */
#include "operand.h"

typedef union {
    int64_t integer;
    double real;
} cell;

typedef struct {
    operand *operand;
    of_shape shape; /* as far as the first element of each level has shown it */
    cell *cells;    /* allocated at the first number */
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
        if (__builtin_mul_overflow(bytes, g->shape.lengths[axis], &bytes))
            bytes = SIZE_MAX;
    return (g->operand->copy = g->cells = PyMem_Malloc(bytes)) ||
           fail(MemoryError, "%s is too large to convert; pass an array", g->operand->name);
}

static bool gather_number(gathering *g, PyObject *number, int depth) {
    if (depth != g->shape.rank)
        return refuse_ragged(g);
    if (!g->cells && !allocate_cells(g))
        return false;
    bool held_reals = holds_reals(g);
    int overflow = 0;
    if (!PyLong_CheckExact(number) && PyFloat_Check(number)) {
        g->has_floats = true;
    } else {
        g->cells[g->count].integer = PyLong_AsLongLongAndOverflow(number, &overflow);
        g->has_integers |= !PyBool_Check(number);
        g->has_huge_integers |= overflow;
    }
    for (int64_t i = 0; held_reals != holds_reals(g) && i < g->count; i++)
        g->cells[i].real = (double)g->cells[i].integer;
    if (holds_reals(g))
        g->cells[g->count].real = PyFloat_AsDouble(number);
    g->count++;
    return !overflow || !PyErr_Occurred();
}

static bool gather(gathering *g, PyObject *item, int depth);

static bool gather_row(gathering *g, PyObject *row, int depth) {
    Py_ssize_t length = PySequence_Size(row);
    if (length < 0)
        return false;
    if (depth == OF_MAX_RANK)
        return fail(ValueError, "%s is nested more than %d deep; flatten it", g->operand->name,
                    OF_MAX_RANK);
    bool is_first = !g->cells && depth == g->shape.rank && (!depth || g->shape.lengths[depth - 1]);
    if (is_first)
        g->shape.lengths[g->shape.rank++] = length;
    if (depth == g->shape.rank || length != g->shape.lengths[depth])
        return refuse_ragged(g);
    bool fine = true;
    for (Py_ssize_t i = 0; i < length && fine; i++) {
        PyObject *item = PySequence_GetItem(row, i);
        fine = item && gather(g, item, depth + 1);
        Py_XDECREF(item);
    }
    return fine;
}

/* An array among the items is vetted as it would be alone. */
static bool gather_array(gathering *g, PyObject *array, int depth) {
    operand x;
    char name[80];
    (void)snprintf(name, sizeof name, "%.64s[i]", g->operand->name);
    bool taken = take_operand(&x, array, name, INPUT) &&
                 (x.gpu == ON_HOST || fail(TypeError, "%s is on a GPU; stack the arrays", name));
    PyObject *values = taken ? list_of(&x.view) : NULL;
    release_operand(&x);
    bool fine = values && gather(g, values, depth);
    Py_XDECREF(values);
    return fine;
}

static bool gather(gathering *g, PyObject *item, int depth) {
    if (PyLong_CheckExact(item) || PyFloat_Check(item) || PyLong_Check(item))
        return gather_number(g, item, depth);
    if (PyList_Check(item) || PyTuple_Check(item) || PyRange_Check(item))
        return gather_row(g, item, depth);
    return gather_array(g, item, depth);
}

bool take_sequence(operand *x) {
    gathering g = {.operand = x};
    if (!gather_row(&g, x->object, 0))
        return false;
    if (g.has_huge_integers && !g.has_floats)
        return fail(OverflowError, "%s has an integer that does not fit int64; pass floats",
                    x->name);
    of_type type = g.has_floats || !g.count ? OF_FLOAT64 : g.has_integers ? OF_INT64 : OF_BOOL;
    for (int64_t i = 0; type == OF_BOOL && i < g.count; i++)
        ((char *)g.cells)[i] = (char)g.cells[i].integer;
    return set_view(x, g.cells, type, g.shape.rank, g.shape.lengths, NULL);
}

static PyObject *number_of(const of_array *x) {
    double wide;
    switch (x->type) {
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
                                                                     : NULL;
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
