/* Every macro of the header, as C, C++ and CUDA. With MISUSE set, one line must fail to compile. */
#include <onefold.h>

#include <stdlib.h>

static const double table[2][3] = {{1, 2, 3}, {4, 5, 6}};

int main(int argc, char **argv) {
    volatile float total;
    float uninitialised[3], *heap = (float *)calloc(6, sizeof *heap);
    const double(*rows)[3] = table;
    const int64_t strides[] = {1, 2};
    size_t two = 2;
    int failed =
        of_sum_axis(NULL, OF_ARRAY(uninitialised), OF_ARRAY2(table), 0) ||
        of_copy(NULL, OF_MATRIX(heap, two, 3), OF_ROWS(rows, two)) ||
        of_mul(NULL, OF_VECTOR(heap, 6), OF_VECTOR(heap, 6), OF_VALUE(argc + 1)) ||
        of_add(NULL, OF_SCALAR(*heap), OF_VALUE(0.5F), OF_SCALAR(uninitialised[2])) ||
        of_sum(NULL, OF_SCALAR(total), of_view(heap, OF_FLOAT32, OF_SHAPE(2, 3), strides)) ||
        of_copy(NULL, of_view(rows, OF_FLOAT64, OF_SHAPE(6), NULL), OF_VALUE(0)) == OF_OK ||
        of_copy(NULL, OF_ARRAY(table[0]), OF_VALUE(0)) == OF_OK;
    (void)argv;

#if MISUSE == 1 /* no length */
    failed |= OF_ARRAY(heap).rank;
#elif MISUSE == 2 /* no length */
    failed |= OF_ARRAY2(rows).rank;
#elif MISUSE == 3 /* no length */
    failed |= OF_ROWS(&heap, 1).rank;
#elif MISUSE == 4 /* plain char */
    failed |= OF_VECTOR(*argv, 1).rank;
#elif MISUSE == 5 /* plain char or pointers */
    failed |= OF_SCALAR(heap).rank;
#elif MISUSE == 6 /* plain char or pointers */
    failed |= OF_ARRAY(table).rank;
#elif MISUSE == 7 /* unused.result|result of call is not used */
    of_sum(NULL, OF_SCALAR(total), OF_ARRAY2(table));
#endif
    free(heap);
    return failed || (int)(2 * total) != 99;
}
