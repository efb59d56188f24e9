/* Adds matrices held as int (*)[N]. They may be host or GPU pointers: the library finds out. */
#include <onefold.h>
#include <stdio.h>

enum { N = 3 };

static of_status add(int (*sum)[N], int (*a)[N], int (*b)[N]) {
    return of_add(nullptr, OF_ROWS(sum, N), OF_ROWS(a, N), OF_ROWS(b, N));
}

int main() {
    int a[N][N] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
    int b[N][N] = {{10, 20, 30}, {40, 50, 60}, {70, 80, 90}};
    int sum[N][N] = {{}};

    if (add(sum, a, b)) {
        fprintf(stderr, "%s\n", of_error());
        return 1;
    }
    printf("%s: matrix sum =", of_last_call(nullptr).gpu < 0 ? "CPU" : "GPU");
    for (int row = 0; row < N; row++)
        printf(" [%d %d %d]", sum[row][0], sum[row][1], sum[row][2]);
    printf("\n");
    return 0;
}
