#include "compute.h"

#include "array.h"

typedef struct {
    request *request;
    const operand *inputs;
    const of_binding *bindings;
    int count;
} work;

static bool passes(const work *w, of_status status) {
    const request *r = w->request;
    return r->is_users || r->scatters || r->total ? succeeded(status) : succeeded_briefly(status);
}

/* Vectors cannot broadcast to more than the longest; other arrays can, up to the product of their
 * sizes. */
static bool may_be_long(const work *w, int outputs_gpu) {
    double longest = 1, product = 1;
    bool only_vectors = true;
    for (const operand *x = w->inputs; x < w->inputs + w->count; x++) {
        if (x->gpu != ON_HOST)
            return true;
        for (int axis = 0; axis < x->view.rank; axis++) {
            double length = (double)x->view.shape[axis];
            longest = length > longest ? length : longest;
            product *= length ? length : 1;
        }
        only_vectors &= x->view.rank <= 1;
    }
    return outputs_gpu != ON_HOST || (only_vectors ? longest : product) > BRIEF_ELEMENTS ||
           of_last_call(nullptr).gpu >= 0; /* ONEFOLD_DEVICE may send host arrays there */
}

static bool fill(const work *w, const of_array *out, int gpu) {
    PyThreadState *thread = release_gil_if(may_be_long(w, gpu));
    const request *r = w->request;
    of_status status =
        r->total      ? of_accumulator_eval(nullptr, r->total, r->formula, w->bindings, w->count)
        : r->scatters ? of_scatter_add(nullptr, *out, w->bindings[0].array, w->bindings[1].array)
                      : of_eval(nullptr, *out, r->formula, w->bindings, w->count);
    regain_gil(thread);
    return passes(w, status);
}

/* ---- Making results ---- */

static long precedence_of(const operand *x) {
    return x->kind ? PyLong_AsLong(field_of(x->kind, PRECEDENCE)) : NUMBER;
}

static const operand *find_leader(const work *w) {
    static const operand nobody = {.gpu = ON_HOST};
    const operand *leader = &nobody;
    for (const operand *x = w->inputs; x < w->inputs + w->count; x++)
        if (leader->gpu == ON_HOST &&
            (x->gpu != ON_HOST || precedence_of(x) > precedence_of(leader)))
            leader = x;
    return leader;
}

/* One of NumPy's if there is a view of the cell to take it from, else one of Python's. */
static PyObject *make_scalar(const work *w, of_type type, PyObject *view_of_cell) {
    uint64_t element = 0;
    of_array view = {.data = &element, .type = type};
    if (!fill(w, &view, ON_HOST))
        return nullptr;
    return view_of_cell ? numpy_scalar(view_of_cell, element) : list_of(&view);
}

static PyObject *make_like(const work *w, const operand *leader, of_type type, of_shape shape) {
    PyObject *lengths = tuple_of_shape(shape.rank, shape.lengths);
    PyObject *result =
        !lengths ? nullptr
        : field_of(leader->kind, DTYPES)
            ? new_ndarray(leader->kind, lengths, type)
            : PyObject_CallFunctionObjArgs(field_of(leader->kind, EMPTY), leader->object, lengths,
                                           type_names[type], nullptr);
    Py_XDECREF(lengths);
    if (!result)
        return nullptr;
    operand out;
    bool filled =
        take_operand(&out, result, "the result", NEW_OUTPUT) &&
        (out.view.type == type || !w->request->type ||
         fail(TypeError, "dtype is %s, which JAX makes only with jax_enable_x64; set that",
              of_type_name(type))) &&
        fill(w, &out.view, out.gpu);
    release_operand(&out);
    if (!filled)
        Py_CLEAR(result);
    return result;
}

static PyObject *make_ourselves(const work *w, const operand *leader, of_type type,
                                of_shape shape) {
    of_array view;
    PyObject *array = new_array(leader->gpu, type, shape, &view), *result = nullptr;
    PyObject *adopt = field_of(leader->kind, ADOPT);
    if (array && fill(w, &view, leader->gpu))
        result = adopt ? PyObject_CallFunctionObjArgs(adopt, leader->object, array, nullptr)
                       : list_of(&view);
    Py_XDECREF(array);
    return result;
}

static PyObject *make_result(const work *w) {
    const request *r = w->request;
    const operand *leader = find_leader(w);
    of_type type = r->is_whole_reduction && w->count ? w->inputs->view.type : OF_NO_TYPE;
    of_shape shape = {};
    bool is_known = type == OF_FLOAT32 || type == OF_FLOAT64;
    if (!is_known &&
        !passes(w, of_result(nullptr, &type, &shape, r->formula, w->bindings, w->count)))
        return nullptr;
    type = r->type ? r->type : type;
    PyObject *scalars = field_of(leader->kind, SCALARS);
    PyObject *cell = scalars ? PyTuple_GetItem(scalars, type - 1) : Py_None;
    if (!shape.rank && (cell != Py_None || precedence_of(leader) <= BUFFER))
        return make_scalar(w, type, cell == Py_None ? nullptr : cell);
    return (field_of(leader->kind, EMPTY) ? make_like : make_ourselves)(w, leader, type, shape);
}

/* ---- Given outputs ---- */

/* As in NumPy, a result goes through dtype on its way to an output of another type. */
static bool fill_through_type(const work *w, const operand *out) {
    const request *r = w->request;
    operand between = {.gpu = find_leader(w)->gpu};
    of_type type;
    of_shape shape;
    if (!passes(w, of_result(nullptr, &type, &shape, r->formula, w->bindings, w->count)))
        return false;
    PyObject *array = new_array(between.gpu, r->type, shape, &between.view);
    work copy = {&(request){.formula = "result"}, &between, &(of_binding){"result", between.view},
                 1};
    bool filled = array && fill(w, &between.view, between.gpu) && fill(&copy, &out->view, out->gpu);
    Py_XDECREF(array);
    return filled;
}

static PyObject *fill_output(const work *w) {
    const request *r = w->request;
    bool is_wrapped = PyTuple_CheckExact(r->out) && PyTuple_Size(r->out) == 1; /* as NumPy allows */
    PyObject *object = is_wrapped ? PyTuple_GetItem(r->out, 0) : r->out;
    operand out;
    bool filled = take_operand(&out, object, r->scatters ? "bins" : "out", OUTPUT) &&
                  (r->type && r->type != out.view.type ? fill_through_type(w, &out)
                                                       : fill(w, &out.view, out.gpu));
    release_operand(&out);
    return filled ? Py_NewRef(object) : nullptr;
}

PyObject *compute(request *r) {
    operand inputs[r->count + 1];
    of_binding bindings[r->count + 1];
    int taken = 0;
    bool fine = true;
    for (; taken < r->count && fine; taken++) {
        fine = take_operand(&inputs[taken], r->inputs[taken], r->names[taken],
                            r->scatters && !taken ? INDEX : INPUT);
        bindings[taken] = (of_binding){r->names[taken], inputs[taken].view};
    }
    work w = {r, inputs, bindings, taken};
    PyObject *result = nullptr;
    if (fine && (!r->adapt || r->adapt(r, bindings)))
        result = r->total ? (fill(&w, &(of_array){}, ON_HOST) ? Py_NewRef(Py_None) : nullptr)
                 : r->scatters || (r->out && r->out != Py_None) ? fill_output(&w)
                                                                : make_result(&w);
    while (taken)
        release_operand(&inputs[--taken]);
    return result;
}
