#include "arguments.h"

bool match_arguments(const char *function, const signature *s, arguments given, PyObject **values) {
    if (given.count > s->positional)
        return fail(TypeError, "%s takes at most %d arguments by position; name the rest", function,
                    s->positional);
    for (Py_ssize_t i = 0; i < given.count; i++)
        values[i] = given.values[i];
    for (Py_ssize_t i = 0; i < count_keywords(given); i++) {
        const char *name = keyword_at(given, i);
        if (!name)
            return false;
        int place = 0;
        while (s->names[place] && (!*name || strcmp(s->names[place], name) != 0))
            place++;
        if (!s->names[place])
            return fail(TypeError, "%s has no parameter %s=; see help(onefold.%s)", function, name,
                        function);
        if (values[place])
            return fail(TypeError, "%s was given %s twice; pass it once", function, name);
        values[place] = given.values[given.count + i];
    }
    for (int i = 0; i < s->required; i++)
        if (!values[i])
            return fail(TypeError, "%s needs %d array%s", function, s->required,
                        s->required > 1 ? "s" : "");
    return true;
}

bool read_type(PyObject *dtype, of_type *type) {
    if (!dtype || dtype == Py_None)
        return true;
    PyObject *number = PyObject_CallFunctionObjArgs(type_of, dtype, nullptr);
    if (!number)
        return false;
    *type = PyLong_AsLong(number);
    Py_DECREF(number);
    return true;
}
