/* onefold's CPU path beside OpenBLAS, through its public calls, on one thread and on all.
 * The first argument is the path of scipy-openblas32's library; others choose among the groups. */
#include <dlfcn.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "measure.h"

enum { ROW_MAJOR = 101, PLAIN = 111, TRANSPOSED = 112 };
#define LARGE_BYTES MIB(512) /* of an array that must come from DRAM */

static struct {
    float (*ssum)(int, const float *, int), (*sasum)(int, const float *, int);
    double (*dsum)(int, const double *, int), (*dasum)(int, const double *, int);
    float (*sdot)(int, const float *, int, const float *, int);
    double (*ddot)(int, const double *, int, const double *, int);
    void (*sgemv)(int, int, int, int, float, const float *, int, const float *, int, float, float *,
                  int);
    void (*dgemv)(int, int, int, int, double, const double *, int, const double *, int, double,
                  double *, int);
    void (*set_num_threads)(int);
    const char *(*get_config)();
} blas;

static char *first, *second, *outputs[2];
static int threads;

/* ---- Contenders ---- */

static void our_sum(const task *t) {
    MUST(of_sum(nullptr, t->out, t->a));
}

static void our_dot(const task *t) {
    MUST(of_dot(nullptr, t->out, t->a, t->b));
}

static void our_matvec(const task *t) {
    MUST(of_matvec(nullptr, t->out, t->a, t->b));
}

#define EITHER_TYPE(name, ...)                                                                     \
    if (t->a.type == OF_FLOAT32)                                                                   \
        *(float *)t->out.data = blas.s##name((int)t->a.shape[0], __VA_ARGS__);                     \
    else                                                                                           \
        *(double *)t->out.data = blas.d##name((int)t->a.shape[0], __VA_ARGS__)

static void blas_sum(const task *t) {
    EITHER_TYPE(sum, t->a.data, 1);
}

static void blas_asum(const task *t) {
    EITHER_TYPE(asum, t->a.data, 1);
}

static void blas_dot(const task *t) {
    EITHER_TYPE(dot, t->a.data, 1, t->b.data, 1);
}

/* For the check, since OpenBLAS 0.3.34's ssum gives wrong totals with AVX-512. */
static void blas_dot_with_ones(const task *t) {
    float narrow = 1;
    double wide = 1;
    void *one = t->a.type == OF_FLOAT32 ? (void *)&narrow : &wide;
    EITHER_TYPE(dot, t->a.data, 1, one, 0);
}

static void blas_gemv(const task *t) {
    bool by_rows = t->a.strides[1] == 1;
    int m = (int)t->a.shape[!by_rows], n = (int)t->a.shape[by_rows];
    int way = by_rows ? PLAIN : TRANSPOSED;
    if (t->a.type == OF_FLOAT32)
        blas.sgemv(ROW_MAJOR, way, m, n, 1, t->a.data, n, t->b.data, 1, 0, t->out.data, 1);
    else
        blas.dgemv(ROW_MAJOR, way, m, n, 1, t->a.data, n, t->b.data, 1, 0, t->out.data, 1);
}

/* Lets the last contender's threads fall asleep, and wakes this one's. */
void begin_batch(contender *run, const task *t) {
    if (threads > 1) {
        usleep(5000);
        for (double start = microseconds(); microseconds() - start < 1000;)
            run(t);
    }
}

void await_batch() {}

/* ---- Groups ---- */

static of_array vector(char *data, of_type type, int64_t length) {
    return of_view(data, type, OF_SHAPE(length), nullptr);
}

static void report(const char *work, of_array x, const task *tasks, const double *times,
                   const char *peer, double goal) {
    double error;
    MUST(OF_EVAL(nullptr, OF_SCALAR(error), "max(abs(a - b))", {"a", tasks[0].out},
                 {"b", tasks[1].out}));
    int64_t terms = tasks->a.shape[tasks->a.rank - 1];
    if (!(error <= (x.type == OF_FLOAT32 ? 10 : 1) * peer_error(x.type, terms)))
        give_up("%s differs from OpenBLAS by %g\n", describe(work, x).text, error);
    print_row(describe(work, x).text, times[0], peer, times[1], goal);
}

/* A sum's peer is the faster of sum and asum, which does more but is often tuned better. */
static void sum_and_dot(of_type type, int64_t length, int skipped, double goal) {
    task tasks[3];
    double times[3];
    for (int i = 0; i < 3; i++)
        tasks[i] = (task){of_index(vector(outputs[i > 0], type, 3), 0, i),
                          vector(first + skipped * of_type_size(type), type, length),
                          vector(second, type, length)};
    race(3, (contender *[]){our_sum, blas_sum, blas_asum}, tasks, false, times);
    const char *peer = times[1] < times[2] ? "OpenBLAS sum" : "OpenBLAS asum";
    times[1] = fmin(times[1], times[2]);
    blas_dot_with_ones(&tasks[1]);
    report("sum", tasks->a, tasks, times, peer, goal);
    race(2, (contender *[]){our_dot, blas_dot}, tasks, false, times);
    report("dot", tasks->a, tasks, times, "OpenBLAS", goal);
}

static void cached(of_type type) {
    sum_and_dot(type, 1000, 0, 0.2);
    sum_and_dot(type, 100000, 0, 0.55);
}

static void streamed(of_type type) {
    sum_and_dot(type, LARGE_BYTES / of_type_size(type) - 1, 1, 0.9);
}

static void matvecs(of_type type) {
    /* Negative: the number of rows. */
    static const int64_t widths[] = {8192, 11111, 1000, 100, 16, 7, 4, -16, -4};
    int64_t count = LARGE_BYTES / of_type_size(type);
    for (int i = 0; i < 2 * COUNT(widths); i++) {
        int64_t side = widths[i / 2], columns = side > 0 ? side : count / -side;
        of_array stored = of_view(first, type, OF_SHAPE(count / columns, columns), nullptr);
        of_array matrix = i % 2 ? of_transpose(stored) : stored;
        task tasks[2];
        double times[2];
        for (int k = 0; k < 2; k++)
            tasks[k] = (task){vector(outputs[k], type, matrix.shape[0]), matrix,
                              vector(second, type, matrix.shape[1])};
        race(2, (contender *[]){our_matvec, blas_gemv}, tasks, false, times);
        report(i % 2 ? "x @ A" : "A @ x", stored, tasks, times, "OpenBLAS", side > 16 ? 0.9 : 0.7);
    }
}

/* ---- Setting up ---- */

/* In huge pages where the system has them, as NumPy's are. */
static char *allocate(size_t bytes) {
    char *data = aligned_alloc(MIB(2), bytes);
    if (!data)
        give_up("The benchmark needs 2 GiB of memory.\n");
    madvise(data, bytes, MADV_HUGEPAGE);
    return memset(data, 0, bytes);
}

/* Standard normal values, by Box and Muller's method, from the low digits of random products. */
static void fill_normal(char *data, of_type type, long seed) {
    int64_t count = LARGE_BYTES / of_type_size(type), side = 1 << 13;
    static double numbers[2][1 << 14];
    srand48(seed);
    for (int i = 0; i < COUNT(*numbers); i++) {
        numbers[0][i] = drand48();
        numbers[1][i] = drand48();
    }
    MUST(OF_EVAL(nullptr, of_view(data, type, OF_SHAPE(count / side, side), nullptr),
                 "sqrt(-2*log(1 - (1e4*u*v - floor(1e4*u*v)))) * cos(1e5*u*v)",
                 {"u", OF_MATRIX(numbers[0], count / side, 1)},
                 {"v", OF_VECTOR(numbers[1], side)}));
}

static void load_blas(const char *path) {
    setenv("OPENBLAS_THREAD_TIMEOUT", "22", 0); /* 2^22 cycles of spinning, then sleep */
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        give_up("%s\n", dlerror());
#define LOAD(prefix, name)                                                                         \
    MUST(!(*(void **)&blas.name = dlsym(library, "scipy_" #prefix "_" #name)))
    LOAD(cblas, ssum);
    LOAD(cblas, dsum);
    LOAD(cblas, sasum);
    LOAD(cblas, dasum);
    LOAD(cblas, sdot);
    LOAD(cblas, ddot);
    LOAD(cblas, sgemv);
    LOAD(cblas, dgemv);
    LOAD(openblas, set_num_threads);
    LOAD(openblas, get_config);
}

int main(int argc, char **argv) {
    static const group groups[] = {{"cache", cached}, {"dram", streamed}, {"matvec", matvecs}};
    cpu_set_t cores;
    if (argc < 2)
        give_up("Pass the path of libscipy_openblas.so.\n");
    load_blas(argv[1]);
    MUST(sched_getaffinity(0, sizeof cores, &cores));
    first = allocate(LARGE_BYTES);
    second = allocate(LARGE_BYTES);
    for (int i = 0; i < 2; i++)
        outputs[i] = allocate(LARGE_BYTES / 4);
    for (threads = CPU_COUNT(&cores); threads; threads = threads > 1) {
        label title;
        (void)snprintf(title.text, sizeof title, "%.70s, %d thread%s", blas.get_config(), threads,
                       threads > 1 ? "s" : "");
        print_header(title.text);
        for (of_type type = OF_FLOAT32; type <= OF_FLOAT64; type++) {
            MUST(of_set_threads(nullptr, 0));
            fill_normal(first, type, 1);
            fill_normal(second, type, 2);
            MUST(of_set_threads(nullptr, threads));
            blas.set_num_threads(threads);
            run_groups(groups, COUNT(groups), argv + 2, type);
        }
    }
    print_summary();
}
