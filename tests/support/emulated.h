#ifndef TESTS_EMULATED_H
#define TESTS_EMULATED_H

#include <dlfcn.h>

#include "../emulator/control.h"

/* Null where the driver is real or missing. */
static inline emulator_control *find_emulator() {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver ? dlsym(driver, "emulator") : nullptr;
}

#endif
