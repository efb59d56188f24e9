/* The part of NVRTC's interface that is called. Declaring it here spares a build NVRTC's package,
 * which is thirty times the size of that with cuda.h. The test `nvrtc` calls the real one. */
#ifndef CUDA_NVRTC_H
#define CUDA_NVRTC_H

#include <stddef.h>

typedef struct compilation *nvrtcProgram;
typedef enum { NVRTC_SUCCESS, NVRTC_OUT_OF_MEMORY, NVRTC_COMPILATION = 6 } nvrtcResult;

nvrtcResult nvrtcVersion(int *major, int *minor);
nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int count, const char *const *headers, const char *const *names);
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options);
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size);
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin);
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size);
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log);
nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program);

#endif
