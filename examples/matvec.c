/* Multiplies a matrix by a vector. A product that did not fit an int would be an error. */
#include <onefold.h>
#include <stdio.h>

int main() {
    int matrix[2][2] = {{1, 1}, {1, 1}}, x[] = {4, 6}, y[2];

    if (of_matvec(nullptr, OF_ARRAY(y), OF_ARRAY2(matrix), OF_ARRAY(x))) {
        fprintf(stderr, "%s\n", of_error());
        return 1;
    }
    printf("%s: matrix times vector = %d %d\n", of_last_call(nullptr).gpu < 0 ? "CPU" : "GPU", y[0],
           y[1]);
    return 0;
}
