/* What the macros of <onefold.h> expand to. All of it is private. */
#ifndef ONEFOLD_MACROS_H
#define ONEFOLD_MACROS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Addresses travel as integers, so that any qualifier fits and an uninitialised output draws no
 * warning. room is the bytes known to follow the address, or SIZE_MAX. */
OF_API_ of_array of_view_(uintptr_t address, size_t room, unsigned flags, of_type type,
                          of_shape shape, const int64_t *strides);
OF_API_ of_array of_dense_(uintptr_t address, size_t room, unsigned flags, of_type type, int rank,
                           int64_t rows, int64_t columns);
OF_API_ of_array of_value_(of_type type, const volatile void *number);
OF_API_ of_shape of_shape_(size_t rank, const int64_t *lengths);

/* For <onefold/mpi.h>. A total travels as its limbs and then its flags; those of up to 2^31 totals
 * may be added, and the flags joined. of_check_read_ is of_accumulator_read without the storing,
 * and of_fail_ sets this thread's sentence and gives the status. */
enum { OF_TOTAL_WORDS_ = 135 };
OF_API_ of_status of_export_(of_context *context, const of_accumulator *accumulator,
                             int64_t *words);
OF_API_ of_status of_check_read_(of_context *context, of_array out,
                                 const of_accumulator *accumulator);
OF_API_ of_status of_import_(of_context *context, of_accumulator *const *accumulators, int count,
                             const int64_t *words);
OF_API_ of_status of_fail_(of_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Declares the host shadow of a __device__ variable; a NULL shadow stands for the variables of
 * other files. The resolver gives a shadow's GPU address, or NULL. */
typedef void *of_resolver_(const void *shadow);
OF_API_ void of_add_variable_(const void *shadow, size_t bytes, of_resolver_ *resolver);
OF_API_ void of_drop_variables_(of_resolver_ *resolver);

#ifdef __cplusplus
}
#endif

#if defined(__has_builtin) && !defined(__CUDACC__)
#if __has_builtin(__builtin_dynamic_object_size)
#define OF_ROOM_(pointer) __builtin_dynamic_object_size((const void *)(pointer), 0)
#endif
#endif
#ifndef OF_ROOM_
#define OF_ROOM_(pointer) __builtin_object_size((const void *)(pointer), 0)
#endif

#define OF_DENSE_(pointer, element, rank, rows, columns)                                           \
    of_dense_((uintptr_t)(pointer), OF_ROOM_(pointer), OF_ACCESS_(&(element)), OF_TYPE_(element),  \
              rank, (int64_t)(rows), (int64_t)(columns))

#if defined(__FLT16_MAX__) && !defined(__CUDACC__)
__extension__ typedef _Float16 of_float16_;
#define OF_FLOAT16_(X) X(of_float16_, OF_FLOAT16)
#else
#define OF_FLOAT16_(X)
#endif

/* Plain char is missing on purpose: its sign differs between machines. */
#define OF_C_TYPES_(X)                                                                             \
    OF_FLOAT16_(X)                                                                                 \
    X(bool, OF_BOOL)                                                                               \
    X(signed char, OF_INT8)                                                                        \
    X(short, OF_INT16)                                                                             \
    X(int, OF_INT32)                                                                               \
    X(long, OF_INT64)                                                                              \
    X(long long, OF_INT64)                                                                         \
    X(unsigned char, OF_UINT8)                                                                     \
    X(unsigned short, OF_UINT16)                                                                   \
    X(unsigned, OF_UINT32)                                                                         \
    X(unsigned long, OF_UINT64)                                                                    \
    X(unsigned long long, OF_UINT64)                                                               \
    X(float, OF_FLOAT32)                                                                           \
    X(double, OF_FLOAT64)

#define OF_BAD_TYPE_ "onefold takes bool, floats and int8_t to uint64_t; not plain char or pointers"
#define OF_NOT_ARRAY_ "this is a pointer, which has no length: use OF_VECTOR or OF_MATRIX"

#ifdef __cplusplus

#include <type_traits>

struct __half;        /* NOLINT(bugprone-reserved-identifier): CUDA's */
struct __nv_bfloat16; /* NOLINT(bugprone-reserved-identifier) */

namespace of_private_ {
template <class T>
struct element {
    static_assert(sizeof(T) == 0, OF_BAD_TYPE_);
};
#define OF_ELEMENT_(c_type, code)                                                                  \
    template <>                                                                                    \
    struct element<c_type> : std::integral_constant<of_type, code> {};
OF_C_TYPES_(OF_ELEMENT_)
OF_ELEMENT_(__half, OF_FLOAT16)
OF_ELEMENT_(__nv_bfloat16, OF_BFLOAT16)

template <class T>
struct length : std::extent<typename std::remove_reference<T>::type> {
    static_assert(std::is_array<typename std::remove_reference<T>::type>::value, OF_NOT_ARRAY_);
};
template <class T>
struct access
    : std::integral_constant<
          unsigned,
          std::is_const<typename std::remove_pointer<typename std::decay<T>::type>::type>::value> {
};

template <class T>
of_array value(T number) {
    return of_value_(element<T>::value, &number);
}
template <class... T>
of_shape shape(T... lengths) {
    const int64_t all[] = {static_cast<int64_t>(lengths)...};
    return of_shape_(sizeof...(T), all);
}
template <size_t N>
const of_binding *first(const of_binding (&bindings)[N]) {
    return bindings;
}
template <size_t N>
char (&count(const of_binding (&bindings)[N]))[N];
} // namespace of_private_

#define OF_TYPE_(x) of_private_::element<typename std::decay<decltype(x)>::type>::value
#define OF_LENGTH_(array) of_private_::length<decltype(array)>::value
#define OF_ACCESS_(pointer) of_private_::access<decltype(pointer)>::value
#define OF_VALUE_(number) of_private_::value(number)
#define OF_SHAPE_(...) of_private_::shape(__VA_ARGS__)
#define OF_LAST_ of_binding()
#define OF_FORMULA_(formula, ...)                                                                  \
    formula, of_private_::first({__VA_ARGS__}), (int)sizeof(of_private_::count({__VA_ARGS__})) - 1

#else

#define OF_REQUIRE_(condition, message, result)                                                    \
    __builtin_choose_expr(sizeof(struct {                                                          \
                              _Static_assert(condition, message);                                  \
                              int member;                                                          \
                          }),                                                                      \
                          result, 0)
#define OF_CHOICE_(c_type, code)                                                                   \
    c_type:                                                                                        \
    code, /* NOLINT(bugprone-macro-parentheses) */
#define OF_CODE_(x) _Generic((x), OF_C_TYPES_(OF_CHOICE_) default: OF_NO_TYPE)
#define OF_TYPE_(x) OF_REQUIRE_(OF_CODE_(x) != OF_NO_TYPE, OF_BAD_TYPE_, OF_CODE_(x))
#define OF_LENGTH_(array)                                                                          \
    OF_REQUIRE_(!__builtin_types_compatible_p(__typeof__(array), __typeof__(&(array)[0])),         \
                OF_NOT_ARRAY_, sizeof(array) / (sizeof((array)[0])))
#define OF_ACCESS_(pointer) _Generic(&*(pointer), const __typeof__(*(pointer)) *: 1U, default: 0U)
#define OF_VALUE_(number) of_value_(OF_TYPE_(number), &(__typeof__(number)){number})
#define OF_SHAPE_(...)                                                                             \
    of_shape_(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})
/* One more binding ends every list, since C has no empty arrays. */
#define OF_LAST_ {.name = NULL}
#define OF_FORMULA_(formula, ...)                                                                  \
    formula, (const of_binding[]){__VA_ARGS__},                                                    \
        (int)(sizeof((of_binding[]){__VA_ARGS__}) / sizeof(of_binding)) - 1

#endif

#if defined(__NVCC__) && defined(__CUDACC__) && !defined(__CUDA_ARCH__)
#include "onefold/variables.cuh"
#endif

#endif
