/* The public calls about the machine as a whole. */
#include "core/error.h"
#include "core/text.h"
#include "cpu/cpu.h"
#include "cpu/pool.h"
#include "run/context.h"

static of_status print_info(FILE *text, const void *) {
    of_context *context = nullptr;
    const char *problem = begin_call(&context) ? of_error() : nullptr;
    int threads = usable_threads(context ? context->threads : 0);
    fprintf(text, "onefold " OF_VERSION "\nCPU: %s, %d thread%s\n", cpu_path(), threads,
            threads == 1 ? "" : "s");
    if (problem)
        fprintf(text, "Settings: unusable: %s\n", problem);
    if (gpu_describe(text))
        fprintf(text, "GPU: unusable: %s\n", of_error());
    return OF_OK;
}

of_status of_info(char **description) {
    if (!description)
        return fail(OF_ERROR_ARGUMENT,
                    "of_info: description is null; pass the address of a pointer");
    *description = nullptr;
    return blame(__func__, print_to_memory(print_info, nullptr, description));
}

of_status of_add_nvrtc_folder(const char *folder) {
    return blame(__func__, folder && *folder
                               ? gpu_add_compiler_folder(folder)
                               : fail(OF_ERROR_ARGUMENT, "folder is null or empty; pass a path"));
}
