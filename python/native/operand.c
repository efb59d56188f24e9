#include "operand.h"

bool set_view(operand *x, void *data, of_type type, int rank, const int64_t *shape,
              const int64_t *strides) {
    if (rank < 0 || rank > OF_MAX_RANK)
        return fail(ValueError, "%s has %d axes, and the limit is %d; reshape it", x->name, rank,
                    OF_MAX_RANK);
    x->view = of_view(data, type, shape_of(rank, shape), strides);
    return true;
}

bool refuse_huge(const operand *x) {
    if (x->role == INDEX)
        return fail(IndexError,
                    "%s has an integer beyond int64, and so outside the bins; leave it out",
                    x->name);
    return fail(OverflowError, "%s has an integer that does not fit int64; pass it as a float",
                x->name);
}

static bool take_number(operand *x) {
    int overflow = 0;
    if (PyBool_Check(x->object))
        x->view = OF_VALUE((bool)(x->object == Py_True));
    else if (PyLong_Check(x->object))
        x->view = OF_VALUE(PyLong_AsLongLongAndOverflow(x->object, &overflow));
    else
        x->view = OF_VALUE(PyFloat_AsDouble(x->object));
    return !overflow || refuse_huge(x);
}

static bool refuse_class(const operand *x, const char *wanted) {
    PyObject *name = PyType_GetName(Py_TYPE(x->object));
    if (name)
        PyErr_Format(PyExc_TypeError, "%s is of type %U; pass %s", x->name, name, wanted);
    Py_XDECREF(name);
    return false;
}

static bool take_elements(operand *x) {
    if (field_of(x->kind, EXPORT))
        return take_dlpack(x);
    if (PyObject_CheckBuffer(x->object))
        return take_buffer(x);
    if (is_output(x))
        return refuse_class(x, "a writable array");
    if (PyLong_Check(x->object) || PyFloat_Check(x->object))
        return take_number(x);
    if (PyLong_AsLong(field_of(x->kind, PRECEDENCE)) == LIST)
        return take_sequence(x);
    return refuse_class(x, "a number, a list, or an array, as numpy.asarray gives");
}

static bool vet(operand *x) {
    PyObject *check = field_of(x->kind, VET), *given = x->object;
    if (!check || (x->role == NEW_OUTPUT && field_of(x->kind, EMPTY)))
        return true;
    x->object =
        PyObject_CallFunction(check, "OsO", given, x->name, is_output(x) ? Py_True : Py_False);
    Py_DECREF(given);
    return x->object;
}

/* Programs can make classes without end, so all are forgotten now and then. */
static PyObject *find_kind(PyObject *class) {
    enum { MOST_CLASSES = 256 };
    static PyObject *kinds, *last_class, *last_kind; /* the dictionary keeps those two alive */
    if (last_kind && class == last_class)
        return Py_NewRef(last_kind);
    last_class = nullptr;
    if (!kinds && !(kinds = PyDict_New()))
        return nullptr;
    PyObject *kind = PyDict_GetItem(kinds, class);
    if (kind) {
        last_class = class;
        return Py_NewRef(last_kind = kind);
    }
    if (PyDict_Size(kinds) >= MOST_CLASSES)
        PyDict_Clear(kinds);
    kind = PyObject_CallFunctionObjArgs(kind_of, class, nullptr);
    last_class = nullptr; /* which another thread may have set meanwhile */
    if (kind && PyDict_SetItem(kinds, class, kind))
        Py_CLEAR(kind);
    return kind;
}

bool take_operand(operand *x, PyObject *object, const char *name, role as) {
    *x = (operand){.name = name, .role = as, .gpu = ON_HOST, .object = Py_NewRef(object)};
    bool plain = PyFloat_CheckExact(object) || PyLong_CheckExact(object);
    if (!plain && !(x->kind = find_kind((PyObject *)Py_TYPE(object))))
        return false;
    bool is_taken = field_of(x->kind, IS_NDARRAY) == Py_True && view_ndarray(x);
    if (!is_taken && (!vet(x) || !take_elements(x)))
        return false;
    if (as == NEW_OUTPUT)
        x->view.flags &= ~OF_READ_ONLY;
    return !is_output(x) || !(x->view.flags & OF_READ_ONLY) ||
           fail(ValueError, "%s is read-only; pass a writable array%s", name,
                strcmp(name, "out") ? "" : ", or use the returned one");
}

/* A deleter may run Python code, which must not meet a pending exception. */
static void call_deleter(const operand *x) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    if (x->versioned && x->versioned->deleter)
        x->versioned->deleter(x->versioned);
    if (x->unversioned && x->unversioned->deleter)
        x->unversioned->deleter(x->unversioned);
    PyErr_Restore(type, error, traceback);
}

void release_operand(operand *x) {
    if (x->versioned || x->unversioned)
        call_deleter(x);
    if (x->buffer.obj)
        PyBuffer_Release(&x->buffer);
    if (x->copy)
        PyMem_Free(x->copy);
    Py_XDECREF(x->object);
    Py_XDECREF(x->kind);
}
