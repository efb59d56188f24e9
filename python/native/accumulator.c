/* onefold.Accumulator. Its total changes only while the GIL is held, so threads can share one. */
#include "compute.h"

typedef struct {
    PyObject_HEAD of_accumulator *total;
} accumulator;

static PyTypeObject *accumulator_class;

static bool is_accumulator(PyObject *x) {
    return Py_IS_TYPE(x, accumulator_class);
}

static void destroy(accumulator *a) {
    of_accumulator_destroy(host_context, a->total);
    PyObject_Free(a);
    Py_DECREF((PyObject *)accumulator_class);
}

static accumulator *new_accumulator() {
    accumulator *a = PyObject_New(accumulator, accumulator_class);
    if (a && !succeeded(of_accumulator_create(&a->total)))
        Py_CLEAR(a);
    return a;
}

/* Takes over `result`, which is null if making the part failed. */
static bool merge_part(accumulator *a, accumulator *part, PyObject *result) {
    bool merged = result && succeeded(of_accumulator_merge(host_context, a->total, part->total));
    Py_XDECREF(result);
    Py_XDECREF((PyObject *)part);
    return merged;
}

static bool add_object(accumulator *a, PyObject *x) {
    static const char *const names[] = {"x"};
    if (is_accumulator(x))
        return succeeded(of_accumulator_merge(host_context, a->total, ((accumulator *)x)->total));
    accumulator *part = new_accumulator();
    return part && merge_part(a, part,
                              compute(&(request){.formula = "x",
                                                 .count = 1,
                                                 .names = names,
                                                 .inputs = &x,
                                                 .total = part->total}));
}

/* Either may be null. */
static PyObject *total_of(PyObject *first, PyObject *second) {
    accumulator *a = new_accumulator();
    if (a && ((first && !add_object(a, first)) || (second && !add_object(a, second))))
        Py_CLEAR(a);
    return (PyObject *)a;
}

static PyObject *create(PyTypeObject *, PyObject *given, PyObject *keywords) {
    PyObject *x = nullptr;
    return PyArg_ParseTupleAndKeywords(given, keywords, "|O:Accumulator", (char *[]){"", nullptr},
                                       &x)
               ? total_of(x, nullptr)
               : nullptr;
}

static PyObject *add(accumulator *a, PyObject *x) {
    return add_object(a, x) ? Py_NewRef(Py_None) : nullptr;
}

static PyObject *add_in_place(accumulator *a, PyObject *x) {
    return add_object(a, x) ? Py_NewRef((PyObject *)a) : nullptr;
}

static PyObject *evaluate(accumulator *a, PyObject *const *items, Py_ssize_t count,
                          PyObject *keywords) {
    accumulator *part = new_accumulator();
    return part && merge_part(a, part, compute_formula((request){.total = part->total}, GIVEN))
               ? Py_NewRef(Py_None)
               : nullptr;
}

static PyObject *read_as(accumulator *a, of_type type) {
    uint64_t element = 0;
    of_array view = {.data = &element, .type = type};
    return succeeded(of_accumulator_read(host_context, view, a->total)) ? list_of(&view) : nullptr;
}

static PyObject *result(accumulator *a, PyObject *given, PyObject *keywords) {
    PyObject *dtype = nullptr;
    of_type type = OF_FLOAT64;
    return PyArg_ParseTupleAndKeywords(given, keywords, "|O:result", (char *[]){"dtype", nullptr},
                                       &dtype) &&
                   read_type(dtype, &type)
               ? read_as(a, type)
               : nullptr;
}

static PyObject *to_float(accumulator *a) {
    return read_as(a, OF_FLOAT64);
}

static PyObject *describe(accumulator *a) {
    PyObject *number = to_float(a);
    PyObject *text =
        number ? PyUnicode_FromFormat("<onefold.Accumulator near %R>", number) : nullptr;
    Py_XDECREF(number);
    return text;
}

static PyObject *to_bytes(accumulator *a, PyObject *) {
    unsigned char bytes[OF_MAX_SAVED_BYTES];
    size_t size;
    return succeeded(of_accumulator_save(host_context, a->total, bytes, &size))
               ? PyBytes_FromStringAndSize((char *)bytes, (Py_ssize_t)size)
               : nullptr;
}

static PyObject *from_bytes(PyObject *, PyObject *saved) {
    Py_buffer bytes;
    if (PyObject_GetBuffer(saved, &bytes, PyBUF_SIMPLE))
        return nullptr;
    accumulator *a = new_accumulator();
    if (a && !succeeded(of_accumulator_load(host_context, a->total, bytes.buf, bytes.len)))
        Py_CLEAR(a);
    PyBuffer_Release(&bytes);
    return (PyObject *)a;
}

/* Stored pickles name only what is public. */
static PyObject *reduce(accumulator *a, PyObject *) {
    return Py_BuildValue("N(N)",
                         PyObject_GetAttrString((PyObject *)accumulator_class, "from_bytes"),
                         to_bytes(a, nullptr));
}

bool add_accumulator_class(PyObject *module) {
    static PyMethodDef methods[] = {
        METHOD("add", add, METH_O,
               "add($self, x, /)\n--\n\nAdds all the elements of x, from any device; or another "
               "Accumulator."),
        METHOD(
            "evaluate", evaluate, METH_FASTCALL | METH_KEYWORDS,
            "evaluate($self, formula, /, **arrays)\n--\n\n"
            "Adds all the elements of a formula's result. An outermost sum or dot is not rounded."),
        METHOD("result", result, METH_VARARGS | METH_KEYWORDS,
               "result($self, dtype=None)\n--\n\nThe total, rounded once to dtype (by default "
               "float64), as a Python number."),
        METHOD("from_bytes", from_bytes, METH_O | METH_CLASS,
               "from_bytes($type, saved, /)\n--\n\nLoads what bytes(accumulator) gave."),
        METHOD("__bytes__", to_bytes, METH_NOARGS, nullptr),
        METHOD("__reduce__", reduce, METH_NOARGS, nullptr),
        {}};
    static PyType_Slot slots[] = {
        {Py_tp_doc,
         "Accumulator(x=(), /)\n--\n\nAn exact running total, which starts with the elements of "
         "x.\n\n"
         "It adds with + and +=, and pickles, so the parts of a sum can come from any processes."},
        {Py_tp_new, create},
        {Py_tp_dealloc, destroy},
        {Py_tp_repr, describe},
        {Py_tp_methods, methods},
        {Py_nb_add, total_of},
        {Py_nb_inplace_add, add_in_place},
        {Py_nb_float, to_float},
        {}};
    static PyType_Spec description = {"onefold.Accumulator", sizeof(accumulator), 0, 0, slots};
    accumulator_class = (PyTypeObject *)PyType_FromSpec(&description);
    /* Or NumPy would add it to each element of an array on its left. */
    return accumulator_class &&
           !PyObject_SetAttrString((PyObject *)accumulator_class, "__array_ufunc__", Py_None) &&
           !PyModule_AddType(module, accumulator_class);
}
