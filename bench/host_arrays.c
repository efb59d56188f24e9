#include "host_arrays.h"

#include <math.h>
#include <string.h>

#include "peers.h"

#define BYTES MIB(1024)

static of_context *forced;
static char *device[3], *workspace;
static double before_cuda[2][2];

static size_t bytes_of(of_array x) {
    return (x.rank ? x.shape[0] : 1) * of_type_size(x.type);
}

static of_array moved(of_array x, void *data) {
    x.data = data;
    return x;
}

static void our_sum(const task *t) {
    MUST(of_sum(nullptr, t->out, t->a));
}

static void our_add(const task *t) {
    MUST(of_add(nullptr, t->out, t->a, t->b));
}

static void forced_sum(const task *t) {
    MUST(of_sum(forced, t->out, t->a));
}

static void forced_add(const task *t) {
    MUST(of_add(forced, t->out, t->a, t->b));
}

static void our_upload(const task *t) {
    MUST(of_copy(forced, moved(t->a, device[0]), t->a));
}

static void upload(const task *t) {
    MUST(cudaMemcpy(device[0], t->a.data, bytes_of(t->a), cudaMemcpyHostToDevice));
}

/* Sums a, or adds a and b. */
static void compute_in(char *const *memory, const task *t) {
    MUST(cudaMemcpy(memory[0], t->a.data, bytes_of(t->a), cudaMemcpyHostToDevice));
    if (t->out.rank) {
        MUST(cudaMemcpy(memory[1], t->b.data, bytes_of(t->b), cudaMemcpyHostToDevice));
        MUST(launch_add(moved(t->out, memory[2]), memory[0], memory[1]));
    } else {
        MUST(cub_sum(memory[2], moved(t->a, memory[0]), workspace, nullptr));
    }
    MUST(cudaMemcpy(t->out.data, memory[2], bytes_of(t->out), cudaMemcpyDeviceToHost));
}

static void copy_and_launch(const task *t) {
    compute_in(device, t);
}

static void allocate_too(const task *t) {
    char *memory;
    MUST(cudaMalloc((void **)&memory, 3L * 256));
    compute_in((char *[]){memory, memory + 256, memory + 512}, t);
    MUST(cudaFree(memory));
}

static double compare(const char *work, contender *ours, contender *peer, task t, void *other,
                      double goal) {
    task tasks[] = {t, {moved(t.out, other), t.a, t.b}};
    double times[2], error = 0;
    race(2, (contender *[]){ours, peer}, tasks, true, times);
    if (peer != upload)
        MUST(OF_EVAL(nullptr, OF_SCALAR(error), "max(abs(a - b))", {"a", t.out},
                     {"b", tasks[1].out}));
    if (!(error <= (t.out.rank ? 0 : peer_error(t.a.type, t.a.shape[0]))))
        give_up("%s differs from its peer by %g\n", work, error);
    print_row(describe(work, t.a).text, times[0],
              peer == upload         ? "cudaMemcpy"
              : peer == allocate_too ? "allocate, copy, launch, copy"
              : t.out.rank           ? "cudaMemcpy and a kernel"
                                     : "cudaMemcpy and CUB",
              times[1], goal);
    return times[1];
}

/* A sum of ten elements, or a + b of five. */
static task small_task(of_type type, bool adds) {
    static double memory[3][10];
    of_array x[3];
    for (int i = 0; i < 3; i++) {
        x[i] = of_view(memory[i], type, OF_SHAPE(adds ? 5 : 10), nullptr);
        for (int k = 0; k < x[i].shape[0]; k++)
            MUST(of_copy(nullptr, of_index(x[i], 0, k), OF_VALUE(sin(10 * i + k))));
    }
    return (task){adds ? x[0] : of_index(x[0], 0, 0), x[1], x[2]};
}

void time_before_cuda() {
    for (int i = 0; i < 4; i++) {
        task t = small_task(OF_FLOAT32 + i / 2, i % 2);
        race(1, (contender *[]){i % 2 ? our_add : our_sum}, &t, false, &before_cuda[i / 2][i % 2]);
    }
}

static void small_arrays(of_type type, void *other) {
    for (int adds = 0; adds < 2; adds++) {
        task t = small_task(type, adds);
        double theirs = compare(adds ? "host a + b, CUDA running" : "host sum, CUDA running",
                                adds ? our_add : our_sum, allocate_too, t, other, 100);
        print_row(describe(adds ? "host a + b, before CUDA" : "host sum, before CUDA", t.a).text,
                  before_cuda[type == OF_FLOAT64][adds], "the same", theirs, 100);
    }
}

static size_t free_bytes() {
    size_t free, total;
    MUST(cudaMemGetInfo(&free, &total));
    return free;
}

void host_arrays(of_type type) {
    of_array host[4];
    for (int i = 0; i < 4; i++)
        host[i] = of_view(malloc(BYTES), type, OF_SHAPE(BYTES / of_type_size(type)), nullptr);
    MUST(cudaMalloc((void **)&workspace, WORKSPACE_BYTES));
    for (int i = 0; i < 3; i++) {
        MUST(cudaMalloc((void **)&device[i], BYTES));
        fill_random(moved(host[i], device[i]), 0, i, nullptr);
        MUST(cudaMemcpy(host[i].data, device[i], BYTES, cudaMemcpyDeviceToHost));
    }
    size_t before = free_bytes();
    MUST(of_open(&forced, "cuda"));
    task sum = {.out = of_index(host[2], 0, 0), .a = host[0]}, add = {host[2], host[0], host[1]};
    compare("host sum, auto", our_sum, copy_and_launch, sum, host[3].data, 5);
    compare("host sum, cuda", forced_sum, copy_and_launch, sum, host[3].data, 4);
    compare("host a + b, cuda", forced_add, copy_and_launch, add, host[3].data, 2);
    compare("copy to the GPU", our_upload, upload, sum, nullptr, 2);
    size_t taken = before - free_bytes();
    if (taken > (size_t)MIB(256))
        give_up("streaming took %zu bytes of GPU memory\n", taken);
    printf("| MiB of GPU memory for those | %zu | | | | 256 |\n", taken >> 20);
    small_arrays(type, host[3].data);
    MUST(of_close(forced) || cudaFree(workspace));
    for (int i = 0; i < 4; i++) {
        free(host[i].data);
        MUST(i < 3 && cudaFree(device[i]));
    }
}
