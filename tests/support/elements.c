#include "elements.h"

#include "numbers.h"

int type_bytes(of_type type) {
    return facts_of[type].bytes;
}

bool type_is_float(of_type type) {
    return facts_of[type].precision > 0;
}

int64_t element_count(const of_array *x) {
    int64_t count = 1;
    for (int axis = 0; axis < x->rank; axis++)
        count *= x->shape[axis];
    return count;
}

void *element_at(const of_array *x, const of_array *domain, int64_t position) {
    if (x->flags & OF_LITERAL_)
        return (void *)&x->private_;
    int64_t offset = 0;
    for (int back = 1; back <= x->rank; back++) {
        int64_t length = domain->shape[domain->rank - back];
        if (x->shape[x->rank - back] > 1)
            offset += position % length * x->strides[x->rank - back];
        position /= length;
    }
    return (char *)x->data + offset * type_bytes(x->type);
}
