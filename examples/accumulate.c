/* Accumulates floats. The total is exact before it is rounded, so no order can change it. */
#include <onefold.h>
#include <stdio.h>

int main() {
    float values[10], total;
    for (int i = 0; i < 10; i++)
        values[i] = (float)i / 2;

    /* Under ONEFOLD_DEVICE=cuda, of_alloc gives GPU memory; the calls stay the same. */
    of_array x = {};
    if (of_alloc(nullptr, &x, OF_FLOAT32, OF_SHAPE(10)) || of_copy(nullptr, x, OF_ARRAY(values)) ||
        of_sum(nullptr, OF_SCALAR(total), x) || of_free(nullptr, &x)) {
        fprintf(stderr, "%s\n", of_error());
        return 1;
    }
    printf("%s: 0 + 0.5 + ... + 4.5 = %g\n", of_last_call(nullptr).gpu < 0 ? "CPU" : "GPU", total);
    return 0;
}
