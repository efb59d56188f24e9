/* Lets the views take __device__ and __constant__ variables under nvcc. All of it is private.
 *
 * In host code such a variable's address is that of a shadow full of zeros. cudaGetSymbolAddress
 * alone cannot tell a shadow from an ordinary static: it starts CUDA, needs a GPU, and knows no
 * address inside a variable. But nvcc ends each file with one call of __cudaRegisterVar
 * (crt/host_runtime.h) for each variable, with its size. That call is routed through the function
 * below, which passes it on and tells the library. */
#ifndef ONEFOLD_VARIABLES_CUH
#define ONEFOLD_VARIABLES_CUH

#pragma GCC visibility push(hidden)
namespace of_private_ {
inline void *resolve(const void *shadow) {
    void *address = nullptr;
    const bool was_clear = cudaPeekAtLastError() == cudaSuccess;
    if (cudaGetSymbolAddress(&address, shadow) == cudaSuccess)
        return address;
    if (was_clear)
        (void)cudaGetLastError();
    return nullptr;
}

/* Withdraws the variables when their program or shared library is unloaded. */
struct variables {
    variables() {
#ifdef __CUDACC_RDC__
        of_add_variable_(nullptr, 0, resolve);
#endif
    }
    ~variables() {
        of_drop_variables_(resolve);
    }
    static void watch() {
        static variables all;
    }
};
#ifdef __CUDACC_RDC__
static const bool watching __attribute__((unused)) = (variables::watch(), true);
#endif
} // namespace of_private_
#pragma GCC visibility pop

extern "C" void of_runtime_register_(void **, char *, char *, const char *, int, size_t, int,
                                     int) __asm__("__cudaRegisterVar");
#pragma redefine_extname __cudaRegisterVar of_register_variable_

extern "C" __attribute__((weak, visibility("hidden"))) void
of_register_variable_(void **module, char *shadow, char *address, const char *name, int external,
                      size_t bytes, int constant, int global) {
    of_runtime_register_(module, shadow, address, name, external, bytes, constant, global);
    of_private_::variables::watch();
    of_add_variable_(shadow, bytes, of_private_::resolve);
}

#endif
