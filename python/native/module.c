#include "array.h"

PyObject *kind_of, *type_of, *type_names[OF_BOOL + 1];
of_context *host_context;

static bool raise_status(of_status status, const char *ends) {
    PyObject *exceptions[] = {
        [OF_ERROR_ARGUMENT] = PyExc_ValueError,    [OF_ERROR_SHAPE] = PyExc_ValueError,
        [OF_ERROR_TYPE] = PyExc_TypeError,         [OF_ERROR_INDEX] = PyExc_IndexError,
        [OF_ERROR_OVERFLOW] = PyExc_OverflowError, [OF_ERROR_DIVISION] = PyExc_ZeroDivisionError,
        [OF_ERROR_MEMORY] = PyExc_MemoryError,     [OF_ERROR_DEVICE] = PyExc_RuntimeError,
        [OF_ERROR_FORMULA] = PyExc_ValueError};
    const char *sentence = strstr(of_error(), ": ") + 2; /* after the C function's name */
    bool is_about_dtype = *ends && (status == OF_ERROR_OVERFLOW || status == OF_ERROR_TYPE);
    char kept[1024];
    (void)snprintf(kept, sizeof kept, "%.*s", (int)strcspn(sentence, ends), sentence);
    PyErr_Format(exceptions[status], "%s%s", kept,
                 is_about_dtype ? " (dtype= or out= sets the output's type)" : "");
    return false;
}

bool succeeded(of_status status) {
    return !status || raise_status(status, "");
}

bool succeeded_briefly(of_status status) {
    return !status || raise_status(status, status == OF_ERROR_DEVICE ? "" : "\n");
}

PyObject *tuple_of_shape(int rank, const int64_t *lengths) {
    PyObject *tuple = PyTuple_New(rank);
    for (int axis = 0; tuple && axis < rank; axis++) {
        PyObject *length = PyLong_FromLongLong(lengths[axis]);
        if (!length || PyTuple_SetItem(tuple, axis, length))
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *info(PyObject *, PyObject *) {
    char *description;
    PyThreadState *thread = PyEval_SaveThread();
    of_status status = of_info(&description);
    PyEval_RestoreThread(thread);
    PyObject *text = succeeded(status) ? PyUnicode_DecodeFSDefault(description) : nullptr;
    free(description);
    return text;
}

static PyObject *add_nvrtc_folder(PyObject *, PyObject *folder) {
    PyObject *path = PyUnicode_EncodeFSDefault(folder);
    bool added = path && succeeded(of_add_nvrtc_folder(PyBytes_AsString(path)));
    Py_XDECREF(path);
    return added ? Py_NewRef(Py_None) : nullptr;
}

static PyObject *set_lookups(PyObject *, PyObject *arguments) {
    if (!PyArg_ParseTuple(arguments, "OO", &kind_of, &type_of))
        return nullptr;
    Py_INCREF(arguments); /* for good */
    return Py_NewRef(Py_None);
}

static bool add_types(PyObject *module) {
    PyObject *names = PyTuple_New(OF_BOOL);
    for (of_type type = OF_INT8; names && type <= OF_BOOL; type++) {
        type_names[type] = PyUnicode_InternFromString(of_type_name(type));
        if (!type_names[type] || PyTuple_SetItem(names, type - 1, Py_NewRef(type_names[type])))
            Py_CLEAR(names);
    }
    bool added = !PyModule_AddObjectRef(module, "TYPES", names);
    Py_XDECREF(names);
    return added;
}

static bool add_cell(PyObject *module) {
    PyObject *cell = PyMemoryView_FromMemory((char *)&scalar_cell, sizeof scalar_cell, PyBUF_READ);
    bool added = !PyModule_AddObjectRef(module, "SCALAR_CELL", cell);
    Py_XDECREF(cell);
    return added;
}

PyMODINIT_FUNC PyInit__native() {
    static PyMethodDef functions[] = {
        {"info", info, METH_NOARGS,
         "info()\n--\n\n"
         "Describes the CPU path, the driver, NVRTC and the GPUs, or what to install."},
        {"add_nvrtc_folder", add_nvrtc_folder, METH_O, nullptr},
        {"set_lookups", set_lookups, METH_VARARGS, nullptr},
        {}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "onefold._native",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        (!succeeded(of_open(&host_context, "cpu")) || !add_types(module) || !add_cell(module) ||
         !add_array_class(module) || !add_accumulator_class(module) ||
         PyModule_AddFunctions(module, computing_functions) ||
         PyModule_AddStringConstant(module, "__version__", OF_VERSION)))
        Py_CLEAR(module);
    return module;
}
