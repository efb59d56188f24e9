#include "cpu/kernels/set.h"

#define LIST_KERNEL(name) .name = OURS(name),
const kernel_set OURS(kernels) = {KERNEL_NAMES(LIST_KERNEL)};
