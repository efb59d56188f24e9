#ifndef TESTS_EMULATOR_GRID_H
#define TESTS_EMULATOR_GRID_H

typedef void kernel_entry(const void *arguments);
void run_grid(kernel_entry *kernel, const void *arguments, unsigned blocks, unsigned threads);

#endif
