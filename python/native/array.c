#include "array.h"

typedef struct {
    PyObject base;
    of_array view;
    int gpu;
    Py_ssize_t byte_strides[OF_MAX_RANK];
} array;

static PyTypeObject *array_class;

static of_status allocate_on_gpu(int gpu, of_array *view, of_type type, of_shape shape) {
    char device[24];
    of_context *context;
    (void)snprintf(device, sizeof device, "cuda:%d", gpu);
    PyThreadState *thread = PyEval_SaveThread();
    of_status status = of_open(&context, device);
    if (!status)
        status = of_alloc(context, view, type, shape);
    (void)of_close(context);
    PyEval_RestoreThread(thread);
    return status;
}

PyObject *new_array(int gpu, of_type type, of_shape shape, of_array *view) {
    array *a = (array *)PyType_GenericAlloc(array_class, 0);
    if (!a || !succeeded(gpu == ON_HOST ? of_alloc(host_context, &a->view, type, shape)
                                        : allocate_on_gpu(gpu, &a->view, type, shape))) {
        Py_XDECREF((PyObject *)a);
        return nullptr;
    }
    a->gpu = gpu;
    for (int axis = 0; axis < shape.rank; axis++)
        a->byte_strides[axis] = a->view.strides[axis] * of_type_size(type);
    *view = a->view;
    return &a->base;
}

static void destroy(array *a) {
    (void)of_free(host_context, &a->view);
    PyObject_Free(a);
    Py_DECREF((PyObject *)array_class);
}

static int lend_buffer(array *a, Py_buffer *b, int flags) {
    static char *const formats[] = {"",  "b", "h", "i", "q", "B",     "H",
                                    "I", "Q", "f", "d", "e", nullptr, "?"};
    of_array *x = &a->view;
    b->obj = nullptr;
    if (a->gpu != ON_HOST || !formats[x->type])
        return fail(TypeError, "a buffer cannot hold GPU memory or bfloat16; use DLPack") - 1;
    if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && x->rank > 1)
        return fail(BufferError, "the array is row-major") - 1;
    Py_ssize_t size = of_type_size(x->type);
    PyBuffer_FillInfo(b, &a->base, x->data, x->rank ? x->shape[0] * a->byte_strides[0] : size, 0,
                      flags);
    if (flags & PyBUF_ND) {
        b->format = flags & PyBUF_FORMAT ? formats[x->type] : nullptr;
        b->itemsize = size;
        b->ndim = x->rank;
        b->shape = x->shape;
        b->strides = b->strides ? a->byte_strides : nullptr;
    }
    return 0;
}

/* ---- DLPack ---- */

static dlpack_tensor tensor_of(array *a) {
    of_array *x = &a->view;
    return (dlpack_tensor){.data = x->data,
                           .device_type = a->gpu == ON_HOST ? DLPACK_CPU : DLPACK_CUDA,
                           .device = a->gpu == ON_HOST ? 0 : a->gpu,
                           .rank = x->rank,
                           .code = dlpack_code(x->type),
                           .bits = 8 * of_type_size(x->type),
                           .lanes = 1,
                           .shape = x->shape,
                           .strides = x->strides};
}

/* A consumer may call this on any thread, and after Python has ended. */
static void end_loan(void *loan, PyObject *owner) {
    free(loan);
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(owner);
    PyGILState_Release(state);
}

static void delete_versioned(dlpack_versioned *loan) {
    end_loan(loan, loan->owner);
}

static void delete_unversioned(dlpack_unversioned *loan) {
    end_loan(loan, loan->owner);
}

static void delete_unless_consumed(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED_CAPSULE))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE));
    else if (PyCapsule_IsValid(capsule, UNVERSIONED_CAPSULE))
        delete_unversioned(PyCapsule_GetPointer(capsule, UNVERSIONED_CAPSULE));
}

static PyObject *new_capsule(array *a, bool versioned) {
    void *loan = malloc(sizeof(dlpack_versioned));
    if (!loan)
        return PyErr_NoMemory();
    if (versioned)
        *(dlpack_versioned *)loan = (dlpack_versioned){
            .major = DLPACK_MAJOR, .owner = a, .deleter = delete_versioned, .tensor = tensor_of(a)};
    else
        *(dlpack_unversioned *)loan = (dlpack_unversioned){tensor_of(a), a, delete_unversioned};
    PyObject *capsule = PyCapsule_New(loan, versioned ? VERSIONED_CAPSULE : UNVERSIONED_CAPSULE,
                                      delete_unless_consumed);
    if (capsule)
        Py_INCREF(&a->base);
    else
        free(loan);
    return capsule;
}

/* The elements were finished before anyone saw the array, so no stream has to wait. */
static PyObject *lend_dlpack(array *a, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"stream", "max_version", "dl_device", "copy", nullptr};
    PyObject *stream, *version = Py_None, *device = Py_None;
    dlpack_tensor t = tensor_of(a);
    int major = 0, minor, device_type = t.device_type, number = t.device, copy = false;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OOOp", names, &stream, &version,
                                     &device, &copy) ||
        (version != Py_None && !PyArg_Parse(version, "(ii)", &major, &minor)) ||
        (device != Py_None && !PyArg_Parse(device, "(ii)", &device_type, &number)))
        return nullptr;
    if (copy || device_type != t.device_type || number != t.device)
        return PyErr_Format(PyExc_BufferError,
                            "an Array is only lent where it lies; copy it after");
    return new_capsule(a, major >= DLPACK_MAJOR);
}

static PyObject *get_device(array *a, PyObject *) {
    return Py_BuildValue("ii", tensor_of(a).device_type, tensor_of(a).device);
}

static PyObject *to_list(array *a, PyObject *) {
    if (a->gpu == ON_HOST)
        return list_of(&a->view);
    of_array view;
    PyObject *copy = new_array(ON_HOST, a->view.type, shape_of(a->view.rank, a->view.shape), &view);
    PyObject *list =
        copy && succeeded(of_copy(host_context, view, a->view)) ? list_of(&view) : nullptr;
    Py_XDECREF(copy);
    return list;
}

static PyObject *get_shape(array *a, void *) {
    return tuple_of_shape(a->view.rank, a->view.shape);
}

static PyObject *get_type(array *a, void *) {
    return Py_NewRef(type_names[a->view.type]);
}

bool add_array_class(PyObject *module) {
    static PyMethodDef methods[] = {
        METHOD("tolist", to_list, METH_NOARGS, "The elements, as nested lists of numbers."),
        METHOD("__dlpack__", lend_dlpack, METH_VARARGS | METH_KEYWORDS, nullptr),
        METHOD("__dlpack_device__", get_device, METH_NOARGS, nullptr),
        {}};
    static PyGetSetDef properties[] = {
        {"shape", (getter)get_shape, nullptr, "The lengths of the axes.", nullptr},
        {"dtype", (getter)get_type, nullptr, "The name of the elements' type.", nullptr},
        {}};
    static PyType_Slot slots[] = {
        {Py_tp_doc, "A result for DLPack arrays whose library has no from_dlpack.\n\n"
                    "Pass it to any library's from_dlpack or, on the host, to memoryview."},
        {Py_tp_dealloc, destroy},
        {Py_tp_methods, methods},
        {Py_tp_getset, properties},
        {Py_bf_getbuffer, lend_buffer},
        {}};
    static PyType_Spec description = {"onefold.Array", sizeof(array), 0,
                                      Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
                                      slots};
    array_class = (PyTypeObject *)PyType_FromSpec(&description);
    return array_class && !PyModule_AddType(module, array_class);
}
