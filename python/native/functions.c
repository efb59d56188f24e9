/* The package's computing functions. Each turns its arguments into a formula. */
#include "compute.h"

static const char *const a_and_b[] = {"a", "b"};

typedef struct {
    char text[64 + OF_MAX_RANK * 24];
} formula_text;

/* A converter for PyArg_Parse. */
static int read_type(PyObject *dtype, void *type) {
    if (dtype == Py_None)
        return true;
    PyObject *number = PyObject_CallFunctionObjArgs(type_of, dtype, NULL);
    if (!number)
        return false;
    *(of_type *)type = PyLong_AsLong(number);
    Py_DECREF(number);
    return true;
}

/* ---- Elementwise ---- */

/* As in NumPy, a float dtype is also the type to compute in. */
static PyObject *elementwise(const char *format, const char *formula, PyObject *arguments,
                             PyObject *keywords) {
    static char *names[] = {"", "", "out", "dtype", NULL};
    PyObject *inputs[2];
    request r = {.formula = formula, .count = 2, .names = a_and_b, .inputs = inputs};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, format, names, &inputs[0], &inputs[1],
                                     &r.out, read_type, &r.type))
        return NULL;
    formula_text cast;
    if (r.type >= OF_FLOAT32 && r.type <= OF_BFLOAT16) {
        const char *type = of_type_name(r.type);
        (void)snprintf(cast.text, sizeof cast, "%s(a) %c %s(b)", type, formula[2], type);
        r.formula = cast.text;
    }
    return compute(&r);
}

#define ELEMENTWISE(name, formula)                                                                 \
    static PyObject *name(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {  \
        return elementwise("OO|O$O&:" #name, formula, arguments, keywords);                        \
    }
ELEMENTWISE(add, "a + b")
ELEMENTWISE(subtract, "a - b")
ELEMENTWISE(multiply, "a * b")
ELEMENTWISE(divide, "a / b")

/* ---- Reductions ---- */

/* `start` is the call up to its axis, such as "sum(a". */
static bool write_reduction(formula_text *f, const char *start, PyObject *axis, bool keepdims) {
    char *end = stpcpy(stpcpy(f->text, start), axis == Py_None ? ", axis=None" : ", axis=(");
    bool listed = PyTuple_Check(axis);
    Py_ssize_t count = listed ? PyTuple_Size(axis) : axis != Py_None;
    if (count > OF_MAX_RANK)
        return fail(ValueError, "axis lists %zd axes, and no array has more than %d; list fewer",
                    count, OF_MAX_RANK);
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_ssize_t number = PyNumber_AsSsize_t(listed ? PyTuple_GetItem(axis, i) : axis, NULL);
        if (number == -1 && PyErr_Occurred())
            return false;
        end += sprintf(end, "%zd,", number);
    }
    stpcpy(stpcpy(end, axis == Py_None ? "" : ")"), keepdims ? ", keepdims=True)" : ")");
    return true;
}

static PyObject *reduction(const char *format, const char *start, PyObject *arguments,
                           PyObject *keywords) {
    static char *names[] = {"a", "axis", "dtype", "out", "keepdims", NULL};
    PyObject *input, *axis = Py_None;
    int keepdims = false;
    formula_text formula;
    request r = {.formula = formula.text, .count = 1, .names = a_and_b, .inputs = &input};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, format, names, &input, &axis, read_type,
                                     &r.type, &r.out, &keepdims) ||
        !write_reduction(&formula, start, axis, keepdims))
        return NULL;
    return compute(&r);
}

static PyObject *sum(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    return reduction("O|OO&Op:sum", "sum(a", arguments, keywords);
}

static PyObject *mean(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    return reduction("O|OO&Op:mean", "mean(a", arguments, keywords);
}

static bool multiply_scalars(request *r, of_binding *bindings) {
    if (!bindings[0].array.rank || !bindings[1].array.rank)
        r->formula = "a * b";
    return true;
}

static PyObject *dot(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"a", "b", "out", "axis", "keepdims", "dtype", NULL};
    PyObject *inputs[2], *axis = Py_Ellipsis;
    int keepdims = false;
    formula_text formula;
    request r = {.formula = formula.text, .count = 2, .names = a_and_b, .inputs = inputs};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OO|O$OpO&:dot", names, &inputs[0],
                                     &inputs[1], &r.out, &axis, &keepdims, read_type, &r.type))
        return NULL;
    if (axis != Py_Ellipsis)
        return write_reduction(&formula, "dot(a, b", axis, keepdims) ? compute(&r) : NULL;
    r.formula = keepdims ? "dot(a, b, keepdims=True)" : "a @ b";
    r.adapt = multiply_scalars;
    return compute(&r);
}

/* Each vector of a stack becomes a row, which broadcasts over its matrix. */
static bool pair_stacks(request *r, of_binding *bindings) {
    const of_array *A = &bindings[0].array;
    of_array *x = &bindings[1].array;
    if (A->rank < 2 || !x->rank)
        return fail(ValueError, "A has %d axes and x has %d; pass a matrix and a vector", A->rank,
                    x->rank);
    long long columns = A->shape[A->rank - 1], length = x->shape[x->rank - 1];
    if (columns != length)
        return fail(ValueError, "A has %lld columns and x has length %lld; they must be equal",
                    columns, length);
    if (x->rank > 1) {
        *x = of_expand(*x, -2);
        r->formula = "dot(A, x, axis=-1)";
    }
    return true;
}

static PyObject *matvec(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"", "", "out", "dtype", NULL};
    PyObject *inputs[2];
    request r = {.formula = "A @ x",
                 .count = 2,
                 .names = (const char *[]){"A", "x"},
                 .inputs = inputs,
                 .adapt = pair_stacks};
    return PyArg_ParseTupleAndKeywords(arguments, keywords, "OO|O$O&:matvec", names, &inputs[0],
                                       &inputs[1], &r.out, read_type, &r.type)
               ? compute(&r)
               : NULL;
}

/* ---- Formulas ---- */

static bool read_keywords(request *r, PyObject *keywords, const char **names, PyObject **inputs) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &key, &value);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!name || (!strcmp(name, "dtype") && !read_type(value, &r->type)))
            return false;
        if (!strcmp(name, "axis") || !strcmp(name, "keepdims"))
            return fail(TypeError,
                        "%s= belongs in the formula, as in \"sum(x, axis=0, keepdims=True)\"",
                        name);
        if (!strcmp(name, "out")) {
            r->out = value;
        } else if (strcmp(name, "dtype") != 0) {
            if (r->count == OF_MAX_BINDINGS)
                return fail(ValueError, "the limit is %d arrays; split the formula",
                            OF_MAX_BINDINGS);
            names[r->count] = name;
            inputs[r->count++] = value;
        }
    }
    return true;
}

static PyObject *evaluate(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    const char *names[OF_MAX_BINDINGS];
    PyObject *inputs[OF_MAX_BINDINGS];
    request r = {.is_users = true, .names = names, .inputs = inputs};
    return PyArg_ParseTuple(arguments, "s:evaluate", &r.formula) &&
                   read_keywords(&r, keywords, names, inputs)
               ? compute(&r)
               : NULL;
}

/* ---- Documentation ---- */

#define FUNCTION(name, parameters, text)                                                             \
    {                                                                                                \
#name, (PyCFunction)(void (*)(void))(name), METH_VARARGS | METH_KEYWORDS,                    \
            #name                                                                                    \
            "(" parameters ")\n--\n\n" text                                                          \
            "\n\nThe result goes into out, which may overlap the inputs; or else into a new array\n" \
            "of the inputs' kind on their device."                                                   \
    }
#define ELEMENTWISE_FUNCTION(name, text)                                                           \
    FUNCTION(name, "a, b, /, out=None, *, dtype=None",                                             \
             text                                                                                  \
             "\n\nThe inputs broadcast and promote as in NumPy, and a float dtype converts them\n" \
             "first. Integers never wrap: a value that does not fit raises OverflowError.")
#define REDUCTION_PARAMETERS "a, axis=None, dtype=None, out=None, keepdims=False"
#define AXES "\n\naxis is a number, a tuple, or None for all; keepdims leaves them with length 1."

PyMethodDef computing_functions[] = {
    ELEMENTWISE_FUNCTION(add, "a + b, element by element."),
    ELEMENTWISE_FUNCTION(subtract, "a - b, element by element."),
    ELEMENTWISE_FUNCTION(multiply, "a * b, element by element."),
    ELEMENTWISE_FUNCTION(divide, "a / b, element by element. It always gives floats."),
    FUNCTION(sum, REDUCTION_PARAMETERS,
             "The exact sum, rounded once to dtype: by default a's float type, or int64." AXES),
    FUNCTION(mean, REDUCTION_PARAMETERS,
             "The exact mean, rounded once to dtype: by default a's float type, or float64." AXES),
    FUNCTION(dot, "a, b, out=None, *, axis=..., keepdims=False, dtype=None",
             "The exact sum of exact products, rounded once to dtype.\n\n"
             "It takes two vectors, or a matrix and a vector in either order, but not two\n"
             "matrices. Given axis, it broadcasts a and b, and sums their products along that."),
    FUNCTION(matvec, "A, x, /, out=None, *, dtype=None",
             "The matrix A times the vector x, each element exact and rounded once to dtype.\n\n"
             "Either may be a stack, as in numpy.matvec."),
    FUNCTION(evaluate, "formula, /, *, dtype=None, out=None, **arrays",
             "A formula in NumPy's spelling, fused into as few passes as it has reductions.\n\n"
             "    evaluate(\"sqrt(sum((a - b)**2, axis=1))\", a=points, b=centre)\n\n"
             "dtype is only the result's type; to compute in another, cast, as in float64(a) / b."),
    {0}};
