/* Arrays that the library allocates. Each has a serial number in its view, so that freeing one
 * twice through a copy of the view is an error and not a crash. */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "core/error.h"
#include "run/call.h"

typedef struct {
    uint64_t serial;
    block memory;
    bool is_claimed; /* by a call that is freeing it */
} allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *allocations; /* a tsearch tree */
static uint64_t serials;

static void take_lock() {
    pthread_mutex_lock(&lock);
}

static void drop_lock() {
    pthread_mutex_unlock(&lock);
}

[[gnu::constructor]] static void prepare_for_fork() {
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static int by_serial(const void *a, const void *b) {
    uint64_t x = ((const allocation *)a)->serial, y = ((const allocation *)b)->serial;
    return (x > y) - (x < y);
}

static of_status record(const block *memory, of_array *array) {
    allocation *a = malloc(sizeof *a);
    take_lock();
    if (a)
        *a = (allocation){++serials, *memory, false};
    bool recorded = a && tsearch(a, &allocations, by_serial);
    drop_lock();
    if (!recorded) {
        free(a);
        return fail_out_of_memory(sizeof *a);
    }
    array->data = memory->data;
    array->flags = OF_OWNER_;
    array->private_ = a->serial;
    return OF_OK;
}

static allocation *claim(const of_array *array) {
    allocation wanted = {.serial = array->private_}, *a = nullptr;
    take_lock();
    allocation **found = tfind(&wanted, &allocations, by_serial);
    if (found && !(*found)->is_claimed && (*found)->memory.data == array->data)
        (a = *found)->is_claimed = true;
    drop_lock();
    return a;
}

/* One that was not freed stays, so that the caller can try again. */
static void end_claim(allocation *a, bool was_freed) {
    take_lock();
    a->is_claimed = false;
    if (was_freed) {
        tdelete(a, &allocations, by_serial);
        free(a);
    }
    drop_lock();
}

/* calloc leaves a large array's pages untouched until they are used. */
static of_status allocate(of_context *context, int place, size_t bytes, block *memory) {
    if (place != HOST)
        return gpu_reserve(context->gpu, place, memory, bytes);
    *memory = (block){.data = calloc(bytes, 1), .bytes = bytes, .place = HOST};
    if (!memory->data)
        return fail_out_of_memory(bytes);
    ask_for_huge_pages(memory->data, bytes);
    return OF_OK;
}

static of_status zero(of_context *context, const block *memory) {
    if (memory->place == HOST)
        return OF_OK;
    TRY(gpu_zero(context->gpu, memory->place, memory->data, memory->bytes));
    return gpu_queues(context->gpu, memory->place) ? OF_OK : gpu_wait(context->gpu, memory->place);
}

/* Fills the array from `content`, or else with zeros. */
static of_status create(of_context *context, int device, of_type type, of_shape shape,
                        const of_array *content, of_array *result) {
    if (!result)
        return fail(OF_ERROR_ARGUMENT, "the new array's address is null; pass &array");
    if (!is_type(type))
        return fail(OF_ERROR_ARGUMENT, "type is %d; pass an of_type such as OF_FLOAT32", type);
    extent size;
    of_array array = of_view_(ALIGNMENT, SIZE_MAX, 0, type, shape, nullptr);
    TRY(check_array(&array, "the new array", &size));
    int place = HOST;
    if (device != HOST)
        TRY(gpu_choose(context->gpu, device, &place));

    block memory = {};
    TRY(allocate(context, place, larger(size.count, 1) * size_of(type), &memory));
    array.data = memory.data;
    of_status status = content ? compute(context, &copy_formula, (of_array[]){array, *content})
                               : zero(context, &memory);
    if (status || (status = record(&memory, &array)))
        TRY_TWICE(release_block(context, &memory));
    else
        *result = array;
    return status;
}

of_status of_alloc(of_context *context, of_array *array, of_type type, of_shape shape) {
    of_status status = begin_call(&context);
    if (!status)
        status = create(context, context->device == AUTO ? HOST : context->device, type, shape,
                        nullptr, array);
    return end_call(context, __func__, status);
}

of_status of_upload(of_context *context, of_array *copy, of_array x) {
    extent size;
    of_status status = begin_call(&context);
    if (!status && !(status = check_array(&x, "x", &size)))
        status = create(context, context->device == AUTO ? CURRENT_GPU : context->device, x.type,
                        shape_of(&x), &x, copy);
    return end_call(context, __func__, status);
}

static of_status destroy(of_context *context, of_array *array) {
    if (!array)
        return fail(OF_ERROR_ARGUMENT, "array is null; pass the view's address");
    if (!array->data && !array->type && !array->flags)
        return OF_OK;
    if (!(array->flags & OF_OWNER_))
        return fail(OF_ERROR_ARGUMENT, "array is a slice or a view of your own memory; pass the "
                                       "view that of_alloc or of_upload gave");
    allocation *a = claim(array);
    if (!a)
        return fail(OF_ERROR_ARGUMENT,
                    "array was already freed through a copy of its view, or its "
                    "pointer was changed; free each array once, as it was given");
    of_status status = release_block(context, &a->memory);
    end_claim(a, !status);
    if (!status)
        *array = (of_array){};
    return status;
}

of_status of_free(of_context *context, of_array *array) {
    of_status status = begin_call(&context);
    return end_call(context, __func__, status ? status : destroy(context, array));
}
