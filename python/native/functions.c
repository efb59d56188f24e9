/* The package's computing functions. Each turns its arguments into a formula. */
#include "compute.h"

static const char *const a_and_b[] = {"a", "b"};
static const signature like_a_ufunc = {2, 3, {"", "", "out", "dtype"}};

typedef struct {
    char text[64 + OF_MAX_RANK * 24];
} formula_text;

/* ---- Elementwise ---- */

/* As in NumPy, a float dtype is also the type to compute in. */
static PyObject *elementwise(const char *name, const char *formula, arguments given) {
    PyObject *values[4] = {};
    request r = {.formula = formula, .count = 2, .names = a_and_b, .inputs = values};
    if (!match_arguments(name, &like_a_ufunc, given, values) || !read_type(values[3], &r.type))
        return nullptr;
    r.out = values[2];
    formula_text cast;
    if (r.type >= OF_FLOAT32 && r.type <= OF_BFLOAT16) {
        const char *type = of_type_name(r.type);
        (void)snprintf(cast.text, sizeof cast, "%s(a) %c %s(b)", type, formula[2], type);
        r.formula = cast.text;
    }
    return compute(&r);
}

static PyObject *add(FAST_PARAMETERS) {
    return elementwise(__func__, "a + b", GIVEN);
}

static PyObject *subtract(FAST_PARAMETERS) {
    return elementwise(__func__, "a - b", GIVEN);
}

static PyObject *multiply(FAST_PARAMETERS) {
    return elementwise(__func__, "a * b", GIVEN);
}

static PyObject *divide(FAST_PARAMETERS) {
    return elementwise(__func__, "a / b", GIVEN);
}

/* ---- Reductions ---- */

/* `start` is the call up to its axis, such as "sum(a". The other two may be null. */
static bool write_reduction(formula_text *f, const char *start, PyObject *axis,
                            PyObject *keepdims) {
    char *end = stpcpy(f->text, start);
    if (axis == Py_None) {
        end = stpcpy(end, ", axis=None");
    } else if (axis) {
        bool listed = PyTuple_Check(axis);
        Py_ssize_t count = listed ? PyTuple_Size(axis) : 1;
        if (count > OF_MAX_RANK)
            return fail(ValueError,
                        "axis lists %zd axes, and no array has more than %d; list fewer", count,
                        OF_MAX_RANK);
        end = stpcpy(end, ", axis=(");
        for (Py_ssize_t i = 0; i < count; i++) {
            PyObject *item = listed ? PyTuple_GetItem(axis, i) : axis;
            if (PyBool_Check(item) || !PyIndex_Check(item))
                return fail(TypeError, "axis is %R; pass an integer, a tuple of them, or None",
                            axis);
            Py_ssize_t number = PyNumber_AsSsize_t(item, nullptr);
            if (number == -1 && PyErr_Occurred())
                return false;
            end += sprintf(end, "%zd,", number);
        }
        *end++ = ')';
    }
    int keeps = keepdims ? PyObject_IsTrue(keepdims) : false;
    stpcpy(end, keeps ? ", keepdims=True)" : ")");
    return keeps >= 0;
}

static PyObject *reduction(const char *name, const char *start, arguments given) {
    static const signature parameters = {1, 5, {"a", "axis", "dtype", "out", "keepdims"}};
    PyObject *values[5] = {};
    formula_text formula;
    request r = {.formula = formula.text, .count = 1, .names = a_and_b, .inputs = values};
    if (!match_arguments(name, &parameters, given, values) || !read_type(values[2], &r.type) ||
        !write_reduction(&formula, start, values[1], values[4]))
        return nullptr;
    r.out = values[3];
    r.is_whole_reduction = !values[1] && !values[4];
    return compute(&r);
}

static PyObject *sum(FAST_PARAMETERS) {
    return reduction(__func__, "sum(a", GIVEN);
}

static PyObject *mean(FAST_PARAMETERS) {
    return reduction(__func__, "mean(a", GIVEN);
}

static bool multiply_scalars(request *r, of_binding *bindings) {
    if (!bindings[0].array.rank || !bindings[1].array.rank)
        r->formula = "dot(a, b, axis=())";
    return true;
}

static PyObject *dot(FAST_PARAMETERS) {
    static const signature parameters = {2, 3, {"a", "b", "out", "axis", "keepdims", "dtype"}};
    PyObject *values[6] = {};
    formula_text formula;
    request r = {.formula = formula.text, .count = 2, .names = a_and_b, .inputs = values};
    if (!match_arguments(__func__, &parameters, GIVEN, values) || !read_type(values[5], &r.type))
        return nullptr;
    PyObject *axis = values[3] == Py_Ellipsis ? nullptr : values[3];
    r.out = values[2];
    r.adapt = axis ? nullptr : multiply_scalars;
    return write_reduction(&formula, "dot(a, b", axis, values[4]) ? compute(&r) : nullptr;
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

static PyObject *matvec(FAST_PARAMETERS) {
    static const char *const names[] = {"A", "x"};
    PyObject *values[4] = {};
    request r = {
        .formula = "A @ x", .count = 2, .names = names, .inputs = values, .adapt = pair_stacks};
    if (!match_arguments(__func__, &like_a_ufunc, GIVEN, values) || !read_type(values[3], &r.type))
        return nullptr;
    r.out = values[2];
    return compute(&r);
}

/* ---- Accumulation ---- */

static PyObject *cumsum(FAST_PARAMETERS) {
    static const signature parameters = {1, 4, {"a", "axis", "dtype", "out"}};
    PyObject *values[4] = {};
    formula_text formula;
    request r = {.formula = formula.text, .count = 1, .names = a_and_b, .inputs = values};
    if (!match_arguments(__func__, &parameters, GIVEN, values) || !read_type(values[2], &r.type) ||
        !write_reduction(&formula, "cumsum(a", values[1], nullptr))
        return nullptr;
    r.out = values[3];
    return compute(&r);
}

/* An empty list counts as floats, but here it should suit any bins. */
static bool retype_empty_inputs(request *r, of_binding *bindings) {
    for (int i = 0; i < r->count; i++)
        for (int axis = 0; axis < bindings[i].array.rank; axis++)
            if (!bindings[i].array.shape[axis] && is_sequence(r->inputs[i]))
                bindings[i].array.type = OF_INT64;
    return true;
}

static PyObject *scatter_add(FAST_PARAMETERS) {
    static const signature parameters = {3, 3, {"bins", "index", "values"}};
    PyObject *values[3] = {};
    request r = {.count = 2,
                 .names = parameters.names + 1,
                 .inputs = values + 1,
                 .scatters = true,
                 .adapt = retype_empty_inputs};
    if (!match_arguments(__func__, &parameters, GIVEN, values))
        return nullptr;
    r.out = values[0];
    return compute(&r);
}

/* ---- Formulas ---- */

static bool read_keywords(request *r, arguments given, const char **names, PyObject **inputs) {
    for (Py_ssize_t i = 0; i < count_keywords(given); i++) {
        const char *name = keyword_at(given, i);
        PyObject *value = given.values[given.count + i];
        if (!name)
            return false;
        if (!strcmp(name, "axis") || !strcmp(name, "keepdims"))
            return fail(TypeError,
                        "%s= belongs in the formula, as in \"sum(x, axis=0, keepdims=True)\"",
                        name);
        if (!strcmp(name, "out")) {
            r->out = value;
        } else if (!strcmp(name, "dtype")) {
            if (!read_type(value, &r->type))
                return false;
        } else if (r->count == OF_MAX_BINDINGS) {
            return fail(ValueError, "the limit is %d arrays; split the formula", OF_MAX_BINDINGS);
        } else {
            names[r->count] = name;
            inputs[r->count++] = value;
        }
    }
    return true;
}

PyObject *compute_formula(request r, arguments given) {
    if (given.count != 1 || !PyUnicode_Check(*given.values))
        return PyErr_Format(
            PyExc_TypeError,
            "evaluate takes a string, and then arrays by name, as in evaluate(\"a + 1\", a=x)");
    const char *names[OF_MAX_BINDINGS];
    PyObject *inputs[OF_MAX_BINDINGS];
    r.is_users = true;
    r.names = names;
    r.inputs = inputs;
    if (!PyArg_Parse(*given.values, "s", &r.formula) || !read_keywords(&r, given, names, inputs))
        return nullptr;
    if (r.total && (r.out || r.type))
        return PyErr_Format(PyExc_TypeError,
                            "an Accumulator has no out= or dtype=; pass dtype to result()");
    return compute(&r);
}

static PyObject *evaluate(FAST_PARAMETERS) {
    return compute_formula((request){}, GIVEN);
}

/* ---- Documentation ---- */

#define FUNCTION(name, parameters, text)                                                           \
    METHOD(                                                                                        \
        #name, name, METH_FASTCALL | METH_KEYWORDS,                                                \
        #name                                                                                      \
        "(" parameters ")\n--\n\n" text                                                            \
        "\n\nThe result goes into out, which may overlap the inputs; or else into a new array\n"   \
        "of the inputs' kind on their device.")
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
             "It takes two vectors, a matrix and a vector in either order, or a scalar; not two\n"
             "matrices. Given axis, it broadcasts a and b, and sums their products along that."),
    FUNCTION(matvec, "A, x, /, out=None, *, dtype=None",
             "The matrix A times the vector x, each element exact and rounded once to dtype.\n\n"
             "Either may be a stack, as in numpy.matvec."),
    FUNCTION(cumsum, "a, axis=None, dtype=None, out=None",
             "Every prefix sum, each exact and rounded once to dtype: by default a's float\n"
             "type, or int64. Without an axis, it runs through all the elements."),
    METHOD("scatter_add", scatter_add, METH_FASTCALL | METH_KEYWORDS,
           "scatter_add(bins, index, values)\n--\n\n"
           "bins[index[i]] += values[i] for every i, with each bin's exact sum rounded once.\n\n"
           "It changes bins in place, and returns it. A bin may be a row, and values is\n"
           "broadcast. An index that is negative or too large raises IndexError. After any\n"
           "error, bins is as it was."),
    FUNCTION(evaluate, "formula, /, *, dtype=None, out=None, **arrays",
             "A formula in NumPy's spelling, fused into as few passes as it has reductions.\n\n"
             "    evaluate(\"sqrt(sum((a - b)**2, axis=1))\", a=points, b=centre)\n\n"
             "dtype is only the result's type; to compute in another, cast, as in float64(a) / b."),
    {}};
