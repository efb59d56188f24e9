/* Every macro of the header, as C, C++ and CUDA. With MISUSE set, one line must fail to compile. */
#include <onefold.h>

#include <stdlib.h>

static const double table[2][3] = {{1, 2, 3}, {4, 5, 6}};

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

static bool formulas_work(void) {
    bool flags[] = {true, false, true};
    of_array mask = OF_ARRAY(flags);
    of_type type;
    of_shape shape;
    char *text;
    int count = 0, total = 0;
    if (OF_EVAL(NULL, OF_SCALAR(count), "1 + 2") ||
        OF_EVAL(NULL, OF_SCALAR(total), "int32(sum(m @ mask))", {"m", OF_ARRAY2(table)},
                OF_BIND(mask)) ||
        OF_RESULT(NULL, &type, &shape, "mask & on", OF_BIND(mask), {"on", OF_VALUE(flags[0])}) ||
        OF_EXPLAIN(NULL, &text, OF_SCALAR(count), "sum(mask)", OF_BIND(mask)))
        return false;
    free(text);
#ifdef __CUDACC__
    __half a[1];
    __nv_bfloat16 b[1];
    count += OF_ARRAY(a).type != OF_FLOAT16 || OF_ARRAY(b).type != OF_BFLOAT16;
#elif defined(__FLT16_MAX__)
    __extension__ _Float16 a[1];
    count += OF_ARRAY(a).type != OF_FLOAT16;
#endif
    return count == 3 && total == 14 && type == OF_BOOL && shape.rank == 1;
}

int main(int argc, char **argv) {
    volatile float total;
    float uninitialised[3], *heap = (float *)calloc(6, sizeof *heap);
    const double (*rows)[3] = table;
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
    return failed || !formulas_work() || (int)(2 * total) != 99;
}
