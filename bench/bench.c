/* onefold beside CUB, Thrust and cuBLAS, through its public calls, on random data in GPU memory.
 * Arguments choose among the groups in main. It needs 20 GiB of GPU memory. */
#include <cublas_v2.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "accumulation.h"
#include "host_arrays.h"
#include "peers.h"

static of_context *queueing, *waiting, *cpu;
static cudaStream_t stream;
static cublasHandle_t blas;
static char *pool;
static void *workspace;

/* Where the arrays lie in the pool; the first input may take all the room before OURS. */
enum { FIRST = 0, SECOND = 4200, OURS = 8400, THEIRS = 9600, POOL = 10800 };

static of_array vector(int mebibytes, of_type type, int64_t length) {
    return of_view(pool + MIB(mebibytes), type, OF_SHAPE(length), nullptr);
}

static of_array random_vector(int mebibytes, of_type type, int64_t length, int spread) {
    of_array x = vector(mebibytes, type, length);
    fill_random(x, spread, mebibytes, stream);
    MUST(cudaDeviceSynchronize());
    return x;
}

static of_array scalar(int mebibytes, of_type type) {
    return of_index(vector(mebibytes, type, 1), 0, 0);
}

static of_array on_host(double *memory, of_type type) {
    return of_view(memory, type, (of_shape){}, nullptr);
}

/* ---- Contenders ---- */

static of_context *context_for(const task *t) {
    return (uintptr_t)t->out.data - (uintptr_t)pool < (uintptr_t)MIB(POOL) ? queueing : waiting;
}

static void our_sum(const task *t) {
    MUST(of_sum(context_for(t), t->out, t->a));
}

static void our_dot(const task *t) {
    MUST(of_dot(context_for(t), t->out, t->a, t->b));
}

static void our_matvec(const task *t) {
    MUST(of_matvec(queueing, t->out, t->a, t->b));
}

static void our_add(const task *t) {
    MUST(of_add(queueing, t->out, t->a, t->b));
}

static void cub(const task *t) {
    MUST(cub_sum(t->out.data, t->a, workspace, stream));
}

static void gpu_to_gpu(const task *t) {
    MUST(cub_reproducible_sum(t->out.data, t->a, stream));
}

static void cub_and_copy(const task *t) {
    MUST(cub_sum(pool + MIB(THEIRS), t->a, workspace, nullptr));
    MUST(cudaMemcpy(t->out.data, pool + MIB(THEIRS), t->a.type == OF_FLOAT32 ? 4 : 8,
                    cudaMemcpyDeviceToHost));
}

static void thrust(const task *t) {
    thrust_sum(t->out.data, t->a);
}

static void blas_dot(const task *t) {
    int n = (int)t->a.shape[0];
    MUST(t->a.type == OF_FLOAT32 ? cublasSdot(blas, n, t->a.data, 1, t->b.data, 1, t->out.data)
                                 : cublasDdot(blas, n, t->a.data, 1, t->b.data, 1, t->out.data));
}

static void blas_gemv(const task *t) {
    bool by_rows = t->a.strides[1] == 1; /* cuBLAS is column-major */
    cublasOperation_t op = by_rows ? CUBLAS_OP_T : CUBLAS_OP_N;
    int m = (int)t->a.shape[by_rows], n = (int)t->a.shape[!by_rows];
    MUST(t->a.type == OF_FLOAT32 ? cublasSgemv(blas, op, m, n, &(float){1}, t->a.data, m, t->b.data,
                                               1, &(float){}, t->out.data, 1)
                                 : cublasDgemv(blas, op, m, n, &(double){1}, t->a.data, m,
                                               t->b.data, 1, &(double){}, t->out.data, 1));
}

static void blas_geam(const task *t) {
    int m = (int)t->a.shape[1], n = (int)t->a.shape[0];
    MUST(cublasSgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, m, n, &(float){1}, t->a.data, m, &(float){1},
                     t->b.data, m, t->out.data, m));
}

/* As many bytes as a + b into float64, and like it, half of them written. */
static void device_copy(const task *t) {
    size_t bytes = t->out.shape[0] * t->out.shape[1] * sizeof(double);
    MUST(cudaMemcpyAsync(pool + MIB(SECOND + 2100), pool, bytes, cudaMemcpyDeviceToDevice, stream));
}

void begin_batch(contender *, const task *) {
    if (pool) /* which is once CUDA has started */
        await_batch();
}

void await_batch() {
    MUST(cudaDeviceSynchronize());
}

/* ---- Checks ---- */

/* The first and last results must be within `tolerance` of the other's. */
static void check(of_array ours, of_array theirs, double tolerance) {
    MUST(of_sync(queueing));
    for (int end = 0; end >= -1; end--) {
        double x, y;
        MUST(of_copy(cpu, OF_SCALAR(x), of_index(of_reshape(ours, OF_SHAPE(-1)), 0, end)));
        MUST(of_copy(cpu, OF_SCALAR(y), of_index(of_reshape(theirs, OF_SHAPE(-1)), 0, end)));
        if (!(fabs(x - y) <= tolerance))
            give_up("onefold gave %.17g, and its check %.17g\n", x, y);
    }
}

/* The last result must have the CPU's bits, wherever its terms are few enough to copy there. */
static void check_with_cpu(const task *t) {
    of_array a = t->a.rank > 1 ? of_index(t->a, 0, -1) : t->a;
    double memory;
    of_array result = on_host(&memory, t->out.type);
    if (a.shape[0] > POWER(24))
        return;
    MUST(t->b.type ? of_dot(cpu, result, a, t->b) : of_sum(cpu, result, a));
    check(t->out.rank ? of_index(t->out, 0, -1) : t->out, result, 0);
}

/* ---- Groups ---- */

static void queued_sum(of_array x, double cub_goal, double reproducible_goal) {
    task ours = {.out = scalar(OURS, x.type), .a = x},
         theirs = {.out = scalar(THEIRS, x.type), .a = x};
    double times[3];
    race(3, (contender *[]){our_sum, cub, gpu_to_gpu}, (task[]){ours, theirs, theirs}, true, times);
    cub(&theirs);
    check(ours.out, theirs.out, peer_error(x.type, x.shape[0]));
    check_with_cpu(&ours);
    print_row(describe("sum", x).text, times[0], "CUB", times[1], cub_goal);
    print_row(describe("sum", x).text, times[0], "CUB gpu_to_gpu", times[2], reproducible_goal);
}

static void sums(of_type type) {
    static const int64_t lengths[] = {POWER(16), POWER(18), POWER(20), 3000001,  POWER(22),
                                      POWER(24), POWER(27), POWER(28), POWER(30)};
    random_vector(FIRST, type, POWER(30), 0);
    for (int i = 0; i < COUNT(lengths); i++)
        queued_sum(vector(FIRST, type, lengths[i]), 0.97, lengths[i] <= POWER(24) ? 2 : 1.2);
    queued_sum(of_slice(vector(FIRST, type, 400000004), 0, 1, OF_NONE, 1), 0.97, 1.2);
}

static void sums_to_host(of_type type) {
    for (int power = 12; power <= 20; power += 4) {
        double memory[2], times[3];
        of_array x = random_vector(FIRST, type, POWER(power), 0);
        task ours = {.out = on_host(memory, type), .a = x},
             theirs = {.out = on_host(memory + 1, type), .a = x};
        race(3, (contender *[]){our_sum, thrust, cub_and_copy}, (task[]){ours, theirs, theirs},
             false, times);
        check(ours.out, theirs.out, peer_error(type, x.shape[0]));
        check_with_cpu(&ours);
        print_row(describe("sum to host", x).text, times[0], "Thrust", times[1], 2.5);
        print_row(describe("sum to host", x).text, times[0], "CUB and a copy", times[2], 1.5);
    }
}

static void dots(of_type type) {
    static const int64_t lengths[] = {POWER(12), POWER(20), POWER(28), 200000003};
    for (int i = 0; i < COUNT(lengths); i++) {
        double memory[2], times[2];
        int64_t skipped = lengths[i] % 2;
        of_array a = random_vector(FIRST, type, skipped + lengths[i], 0);
        task ours = {on_host(memory, type), of_slice(a, 0, skipped, OF_NONE, 1),
                     random_vector(SECOND, type, lengths[i], 0)};
        task theirs = {on_host(memory + 1, type), ours.a, ours.b};
        race(2, (contender *[]){our_dot, blas_dot}, (task[]){ours, theirs}, false, times);
        check(ours.out, theirs.out, peer_error(type, lengths[i]));
        check_with_cpu(&ours);
        print_row(describe("dot to host", ours.a).text, times[0], "cuBLAS", times[1],
                  i ? 0.97 : 1.8);
    }
}

static task matvec_task(of_array matrix, int out_place, of_type out_type, int x_place) {
    return (task){vector(out_place, out_type, matrix.shape[0]), matrix,
                  vector(x_place, matrix.type, matrix.shape[1])};
}

static void matvecs(of_type type) {
    static const int64_t shapes[][2] = {{4, POWER(26)}, {16, POWER(24)},        {128, POWER(21)},
                                        {2200, 122000}, {POWER(14), POWER(14)}, {16383, 16385},
                                        {268000, 1000}, {POWER(21), 128},       {POWER(24), 16},
                                        {38000000, 7},  {POWER(26), 4},         {4096, 4096}};
    random_vector(FIRST, type, POWER(28), 0);
    random_vector(SECOND, type, POWER(26), 0);
    for (int i = 0; i < 2 * COUNT(shapes); i++) {
        const int64_t *shape = shapes[i % COUNT(shapes)];
        bool left = i >= COUNT(shapes), single = !left && type == OF_FLOAT32;
        of_array stored = of_view(pool, type, OF_SHAPE(shape[0], shape[1]), nullptr);
        of_array matrix = left ? of_transpose(stored) : stored;
        task tasks[] = {matvec_task(matrix, OURS, type, SECOND),
                        matvec_task(matrix, THEIRS, type, SECOND)};
        double times[2];
        race(2, (contender *[]){our_matvec, blas_gemv}, tasks, true, times);
        check(tasks[0].out, tasks[1].out, peer_error(type, matrix.shape[1]));
        check_with_cpu(tasks);
        print_row(describe(left ? "x @ A" : "A @ x", stored).text, times[0], "cuBLAS", times[1],
                  single && shape[1] == 4    ? 6
                  : single && shape[1] == 16 ? 1.7
                                             : 0.95);
    }
}

static void integer_matvec(of_type type) {
    if (type != OF_FLOAT32)
        return;
    of_shape square = OF_SHAPE(POWER(14), POWER(14));
    of_array integers = of_reshape(random_vector(FIRST, OF_INT32, POWER(28), 0), square);
    of_array floats = of_reshape(random_vector(SECOND, type, POWER(28), 0), square);
    task tasks[] = {matvec_task(integers, OURS, OF_INT64, FIRST),
                    matvec_task(floats, THEIRS, type, SECOND)};
    double times[2];
    race(2, (contender *[]){our_matvec, our_matvec}, tasks, true, times);
    check_with_cpu(tasks);
    print_row(describe("A @ x", integers).text, times[0], "onefold float32", times[1], 0.9);
}

/* cuBLAS has no mixed types, so the float64 output is compared by bytes a second. */
static void additions(of_type type) {
    for (int odd = 0; odd < 2; odd++) {
        of_shape shape = OF_SHAPE(POWER(14) - odd, POWER(14) + odd);
        random_vector(FIRST, OF_FLOAT32, POWER(28), 0);
        random_vector(2100, OF_FLOAT32, POWER(28), 0);
        task ours = {of_view(pool + MIB(SECOND), type, shape, nullptr),
                     of_view((float *)pool + odd, OF_FLOAT32, shape, nullptr),
                     of_view(pool + MIB(2100), OF_FLOAT32, shape, nullptr)};
        task theirs = {of_view(pool + MIB(THEIRS), OF_FLOAT32, shape, nullptr), ours.a, ours.b};
        double times[3];
        race(3, (contender *[]){our_add, blas_geam, device_copy}, (task[]){ours, theirs, ours},
             true, times);
        check(ours.out, theirs.out, 0);
        label work = describe(type == OF_FLOAT32 ? "a + b" : "a + b into float64", ours.a);
        if (type == OF_FLOAT32) {
            print_row(work.text, times[0], "cuBLAS geam", times[1], 0.98);
        } else {
            print_row(work.text, times[0], "geam, per byte", times[1] * 16 / 12, 0.98);
            print_row(work.text, times[0], "cudaMemcpy", times[2], 0.98);
        }
    }
}

/* Makes the second half of the last axis repeat the first, times `sign`. */
static void repeat_half(of_array x, int sign) {
    int64_t half = x.shape[x.rank - 1] / 2;
    MUST(of_mul(waiting, of_slice(x, -1, half, OF_NONE, 1), of_slice(x, -1, 0, half, 1),
                OF_VALUE(sign)));
}

/* Terms that cancel exactly, spread over most of the type's range, beside ordinary ones. */
static void exact_tier(of_type type) {
    static const char *const names[] = {"cancelling sum", "cancelling dot", "cancelling A @ x",
                                        "cancelling x @ A"};
    contender *const runs[] = {our_sum, our_dot, our_matvec, our_matvec};
    for (int kind = 0; kind < 4; kind++) {
        task tasks[2];
        for (int hard = 0; hard < 2; hard++) {
            int spread = !hard ? 0 : type == OF_FLOAT32 ? 100 : 500, shift = hard * 2100;
            task t = {scalar(hard ? OURS : THEIRS, type),
                      random_vector(FIRST + shift, type, POWER(28), spread),
                      random_vector(SECOND + shift, type, POWER(28), spread)};
            if (kind >= 2) {
                t.a = of_reshape(t.a, OF_SHAPE(POWER(14), -1));
                t = matvec_task(kind == 2 ? t.a : of_transpose(t.a), hard ? OURS : THEIRS, type,
                                SECOND + shift);
            }
            if (hard) {
                repeat_half(t.a, -1);
                repeat_half(t.b, 1);
            }
            tasks[hard] = t;
        }
        double times[2];
        race(2, (contender *[]){runs[kind], runs[kind]}, tasks, true, times);
        check(tasks[1].out, OF_VALUE(0), 0);
        MUST(!of_last_call(queueing).exact_tier);
        print_row(describe(names[kind], tasks[1].a).text, times[1], "onefold, ordinary input",
                  times[0], type == OF_FLOAT32 ? 0.25 : 0.125);
    }
}

static void set_up() {
    of_context *probe;
    if (of_open(&probe, "cuda") || of_close(probe))
        give_up("The benchmark needs a GPU. %s\n", of_error());
    cudaMemPool_t temporaries; /* kept, so that gpu_to_gpu does not pay for allocation */
    MUST(cudaDeviceGetDefaultMemPool(&temporaries, 0));
    MUST(cudaMemPoolSetAttribute(temporaries, cudaMemPoolAttrReleaseThreshold,
                                 &(uint64_t){UINT64_MAX}));
    MUST(cudaMalloc((void **)&pool, MIB(POOL)));
    MUST(cudaMalloc(&workspace, WORKSPACE_BYTES));
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MUST(cublasCreate(&blas));
    MUST(cublasSetStream(blas, stream));
    MUST(of_open(&waiting, "auto") || of_open(&cpu, "cpu") || of_open(&queueing, "auto"));
    MUST(of_set_stream(queueing, stream));
}

int main(int, char **argv) {
    static const group groups[] = {
        {"sum", sums},           {"host", sums_to_host},      {"dot", dots},
        {"matvec", matvecs},     {"integer", integer_matvec}, {"add", additions},
        {"exact", exact_tier},   {"arrays", host_arrays},     {"scatter", scatter_adds},
        {"cumsum", prefix_sums}, {"atomic", atomic_totals}};
    struct cudaDeviceProp card;
    label title;
    time_before_cuda();
    set_up();
    MUST(cudaGetDeviceProperties(&card, 0));
    (void)snprintf(title.text, sizeof title, "%.70s, CUDA %d.%d", card.name, CUDART_VERSION / 1000,
                   CUDART_VERSION % 1000 / 10);
    print_header(title.text);
    for (of_type type = OF_FLOAT32; type <= OF_FLOAT64; type++)
        run_groups(groups, COUNT(groups), argv + 1, type);
    print_summary();
    return of_close(waiting) || of_close(cpu) || of_close(queueing);
}
