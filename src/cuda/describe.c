#include "cuda/attachment.h"
#include "cuda/compiler.h"

static of_status print_gpu(FILE *text, int gpu) {
    char name[256];
    size_t bytes;
    card c;
    DRIVER(cuDeviceGetName, name, sizeof name, gpu);
    DRIVER(cuDeviceTotalMem, &bytes, gpu);
    fprintf(text, "%s, %.0f GiB, ", name, (double)bytes / (1 << 30));
    TRY(describe_card(gpu, &c));
    fprintf(text, "compute capability %d.%d", c.architecture / 10, c.architecture % 10);
    return OF_OK;
}

of_status gpu_describe(FILE *text) {
    int count, version;
    TRY(start_driver());
    DRIVER(cuDeviceGetCount, &count);
    DRIVER(cuDriverGetVersion, &version);
    fprintf(text, "Driver: for CUDA %d.%d\nNVRTC: ", version / 1000, version % 1000 / 10);
    if (gpu_check_compiler())
        fprintf(text, "unusable: %s", of_error());
    else
        print_compiler(text);
    for (int gpu = 0; gpu < count; gpu++) {
        fprintf(text, "\nGPU %d: ", gpu);
        if (print_gpu(text, gpu))
            fprintf(text, "unusable: %s", of_error());
    }
    fputc('\n', text);
    return OF_OK;
}
