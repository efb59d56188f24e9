#include "core/variables.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/error.h"

typedef struct variable {
    uintptr_t shadow; /* 0: any static that the resolver knows */
    size_t bytes;
    of_resolver_ *resolver;
    struct variable *next;
} variable;

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static variable *variables;
atomic_uintptr_t lowest_shadow = UINTPTR_MAX, highest_shadow;
static atomic_bool incomplete;

void of_add_variable_(const void *shadow, size_t bytes, of_resolver_ *resolver) {
    variable *added = malloc(sizeof *added);
    if (!added) {
        incomplete = true;
        lowest_shadow = 0;
        highest_shadow = UINTPTR_MAX;
        return;
    }
    pthread_rwlock_wrlock(&lock);
    *added = (variable){(uintptr_t)shadow, bytes, resolver, variables};
    variables = added;
    uintptr_t end = shadow ? added->shadow + bytes : UINTPTR_MAX;
    lowest_shadow = added->shadow < lowest_shadow ? added->shadow : lowest_shadow;
    highest_shadow = end > highest_shadow ? end : highest_shadow;
    pthread_rwlock_unlock(&lock);
}

void of_drop_variables_(of_resolver_ *resolver) {
    pthread_rwlock_wrlock(&lock);
    for (variable **link = &variables; *link;) {
        variable *v = *link;
        if (v->resolver == resolver) {
            *link = v->next;
            free(v);
        } else {
            link = &v->next;
        }
    }
    pthread_rwlock_unlock(&lock);
}

/* The variable around an address, or else a resolver for those of other files, or nothing. */
static variable find(uintptr_t address) {
    variable found = {};
    pthread_rwlock_rdlock(&lock);
    for (const variable *v = variables; v && !found.shadow; v = v->next)
        if (!v->shadow || address - v->shadow < v->bytes)
            found = *v;
    pthread_rwlock_unlock(&lock);
    return found;
}

of_status leave_shadow(of_array *x, const char *name, extent *size) {
    uintptr_t address = (uintptr_t)x->data;
    if (incomplete)
        return fail_out_of_memory(sizeof(variable));
    if (!may_be_shadow(address))
        return OF_OK;
    variable v = find(address);
    Dl_info unused;
    if (!v.resolver || (!v.shadow && !dladdr(x->data, &unused)))
        return OF_OK;
    if (v.shadow && (size->begin < v.shadow || size->end > v.shadow + v.bytes))
        return fail(OF_ERROR_ARGUMENT,
                    "%s runs past its __device__ variable of %zu bytes; give lengths in elements, "
                    "not bytes",
                    name, v.bytes);
    uintptr_t shadow = v.shadow ? v.shadow : address;
    char *real = v.resolver((const void *)shadow);
    if (real) {
        x->data = real + (address - shadow);
        return check_array(x, name, size);
    }
    return v.shadow ? fail(OF_ERROR_DEVICE,
                           "%s is a __device__ variable, but CUDA cannot reach it; check that "
                           "nvidia-smi shows a GPU and that nvcc's -arch suits it",
                           name)
                    : OF_OK;
}
