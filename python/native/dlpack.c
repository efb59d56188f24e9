/* Operands that speak DLPack. */
#include "operand.h"

static bool is_on_gpu(const dlpack_tensor *t) {
    return t->device_type == DLPACK_CUDA || t->device_type == DLPACK_MANAGED;
}

/* The table orders no streams, so it serves only while the producer works on the default one, as
 * onefold does. After a failure, __dlpack__ has the better explanation. */
static dlpack_versioned *share_directly(const operand *x) {
    PyObject *capsule = field_of(x->kind, EXCHANGE);
    if (!PyCapsule_IsValid(capsule, "dlpack_exchange_api"))
        return nullptr;
    const dlpack_exchange *table = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    while (table && table->major != DLPACK_MAJOR)
        table = table->older;
    dlpack_versioned *shared;
    if (!table || table->share(x->object, &shared)) {
        PyErr_Clear();
        return nullptr;
    }
    const dlpack_tensor *t = &shared->tensor;
    void *stream;
    if (!is_on_gpu(t) ||
        (!table->current_stream(t->device_type, t->device, &stream) && (uintptr_t)stream <= 1))
        return shared;
    PyErr_Clear();
    if (shared->deleter)
        shared->deleter(shared);
    return nullptr;
}

/* A renamed capsule leaves the deleter to its consumer. */
static void *consume(PyObject *capsule, const char *name, const char *used) {
    if (!PyCapsule_IsValid(capsule, name))
        return nullptr;
    void *contents = PyCapsule_GetPointer(capsule, name);
    PyCapsule_SetName(capsule, used);
    return contents;
}

static bool share_by_capsule(operand *x) {
    PyObject *capsule = PyObject_CallFunction(field_of(x->kind, EXPORT), "Os", x->object, x->name);
    if (!capsule)
        return false;
    x->versioned = consume(capsule, VERSIONED_CAPSULE, "used_" VERSIONED_CAPSULE);
    x->unversioned = consume(capsule, UNVERSIONED_CAPSULE, "used_" UNVERSIONED_CAPSULE);
    Py_DECREF(capsule);
    return x->versioned || x->unversioned ||
           fail(TypeError, "%s.__dlpack__ gave no unused DLPack capsule; convert it to NumPy",
                x->name);
}

/* An unversioned capsule does not say; but an array that cannot be assigned to must not change. */
static bool is_writable(const operand *x) {
    if (x->versioned)
        return !(x->versioned->flags & (DLPACK_READ_ONLY | DLPACK_COPIED));
    return x->role == OUTPUT && PyObject_HasAttrString(x->object, "__setitem__");
}

bool take_dlpack(operand *x) {
    if (!(x->versioned = share_directly(x)) && !share_by_capsule(x))
        return false;
    if (x->versioned && x->versioned->major != DLPACK_MAJOR)
        return fail(TypeError, "%s came in DLPack %u, and onefold reads DLPack %d; upgrade onefold",
                    x->name, x->versioned->major, DLPACK_MAJOR);
    const dlpack_tensor *t = x->versioned ? &x->versioned->tensor : &x->unversioned->tensor;
    if (is_on_gpu(t))
        x->gpu = t->device;
    else if (t->device_type != DLPACK_CPU && t->device_type != DLPACK_PINNED)
        return fail(TypeError,
                    "%s is on DLPack device type %d; move it to the CPU or an NVIDIA GPU", x->name,
                    t->device_type);
    of_type type = t->lanes == 1 ? type_with_code(t->code, t->bits) : OF_NO_TYPE;
    if (!type)
        return fail(TypeError,
                    "%s has elements of DLPack type %d with %d bits; onefold takes bool, integers, "
                    "and real floats of 16 to 64 bits",
                    x->name, t->code, t->bits * t->lanes);
    void *data = t->data ? (char *)t->data + t->byte_offset : nullptr;
    if (!set_view(x, data, type, t->rank, t->shape, t->strides))
        return false;
    int size = of_type_size(type);
    for (int axis = 0; axis < t->rank && field_of(x->kind, UNSIGNED_STRIDES) == Py_True; axis++)
        x->view.strides[axis] = (int64_t)((uint64_t)x->view.strides[axis] * size) / size;
    x->view.flags |= is_writable(x) ? 0 : OF_READ_ONLY;
    return true;
}
