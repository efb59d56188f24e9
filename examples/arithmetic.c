/* The four operations from floats into doubles. Nobody counts bytes: the views know their types. */
#include <onefold.h>
#include <stdio.h>

int main() {
    float a[] = {11, 21, 31, 41, 51}, b[] = {1, 3, 5, 7, 11};
    double results[4][5];

    if (of_add(nullptr, OF_ARRAY(results[0]), OF_ARRAY(a), OF_ARRAY(b)) ||
        of_sub(nullptr, OF_ARRAY(results[1]), OF_ARRAY(a), OF_ARRAY(b)) ||
        of_mul(nullptr, OF_ARRAY(results[2]), OF_ARRAY(a), OF_ARRAY(b)) ||
        of_div(nullptr, OF_ARRAY(results[3]), OF_ARRAY(a), OF_ARRAY(b))) {
        fprintf(stderr, "%s\n", of_error());
        return 1;
    }
    for (int i = 0; i < 4; i++) {
        const double *c = results[i];
        printf("%s: a %c b = %g %g %g %g %g\n", of_last_call(nullptr).gpu < 0 ? "CPU" : "GPU",
               "+-*/"[i], c[0], c[1], c[2], c[3], c[4]);
    }
    return 0;
}
