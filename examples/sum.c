/* Sums an array. No threads race on the total, and a failure cannot pass for a sum of 0. */
#include <onefold.h>
#include <stdio.h>

int main() {
    float ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    float total;

    if (of_sum(nullptr, OF_SCALAR(total), OF_ARRAY(ones))) {
        fprintf(stderr, "%s\n", of_error());
        return 1;
    }
    printf("%s: ten ones sum to %g\n", of_last_call(nullptr).gpu < 0 ? "CPU" : "GPU", total);
    return 0;
}
