#include "accumulation.h"

#include "peers.h"

static of_context *queueing;
static of_array workspace;
static of_accumulator *total;
static of_device_accumulator *total_on_gpu;

static of_array new_vector(of_type type, int64_t length) {
    of_array x;
    if (!queueing) {
        MUST(of_open(&queueing, "cuda") || of_set_stream(queueing, cudaStreamLegacy));
        MUST(of_alloc(queueing, &workspace, OF_UINT8, OF_SHAPE(WORKSPACE_BYTES)));
    }
    MUST(of_alloc(queueing, &x, type, OF_SHAPE(length)));
    return x;
}

static int wide_spread(of_type type) {
    return type == OF_FLOAT32 ? 100 : 500;
}

static void our_scatter_add(const task *t) {
    MUST(of_scatter_add(queueing, t->out, t->b, t->a));
}

static void racing_add(const task *t) {
    MUST(racing_scatter_add(t->out.data, t->b.data, t->a));
}

static void our_cumsum(const task *t) {
    MUST(of_cumsum(queueing, t->out, t->a, 0));
}

static void cub_scan(const task *t) {
    MUST(cub_cumsum(t->out.data, t->a, workspace.data));
}

static void our_atomic_add(const task *t) {
    MUST(exact_atomic_add(total_on_gpu, t->a));
}

static void our_accumulation(const task *t) {
    MUST(of_accumulator_add(queueing, total, t->a));
}

static void our_total(const task *t) {
    double sum;
    MUST(of_sum(queueing, OF_SCALAR(sum), t->a));
}

/* The formula must hold for the result `r`; `x` is the input, and `i` the index. */
static void check(const char *formula, of_array r, const task *t, int64_t k) {
    bool holds = false;
    MUST(of_sync(queueing));
    MUST(OF_EVAL(nullptr, OF_SCALAR(holds), formula, OF_BIND(r), {"x", t->a}, {"i", t->b},
                 {"k", OF_VALUE(k)}));
    if (!holds)
        give_up("onefold's result fails %s\n", formula);
}

static void scatter_add(of_array x, of_array index, int bins, const char *kind, double goal) {
    task tasks[] = {{new_vector(x.type, bins), x, index}, {new_vector(x.type, bins), x, index}};
    our_scatter_add(tasks);
    for (int64_t k = 0; k < bins; k += bins / 2 - 1)
        check("r == sum(where(i == k, x, 0))", of_index(tasks->out, 0, k), tasks, k);
    double times[2];
    race(2, (contender *[]){our_scatter_add, racing_add}, tasks, true, times);
    label work = describe("scatter-add", x), whole;
    (void)snprintf(whole.text, sizeof whole.text, "%.40s into 2^%d%s", work.text,
                   __builtin_ctz(bins), kind);
    print_row(whole.text, times[0], "atomicAdd", times[1], goal);
    MUST(of_free(queueing, &tasks[0].out) || of_free(queueing, &tasks[1].out));
}

void scatter_adds(of_type type) {
    static const struct {
        int bins;
        double goal;
    } cases[] = {{16, 50}, {4096, 7}, {1 << 16, 0}, {1 << 20, 0.6}, {1 << 24, 0.6}};
    static const char *const kinds[] = {"", ", skewed", ", widely spread"};
    of_array x = new_vector(type, POWER(26)), index = new_vector(OF_INT32, POWER(26));
    for (int kind = 0; kind < COUNT(kinds); kind++) {
        fill_random(x, kind == 2 ? wide_spread(type) : 0, 1, nullptr);
        for (int i = 0; i < COUNT(cases); i++) {
            fill_index(index, cases[i].bins, kind == 1);
            scatter_add(x, index, cases[i].bins, kinds[kind],
                        kind || type != OF_FLOAT32 ? 0 : cases[i].goal);
        }
    }
    fill_random(x, 0, 1, nullptr);
    fill_index(index, 256, false);
    for (int power = 12; power <= 20; power += 8)
        scatter_add(of_slice(x, 0, 0, POWER(power), 1), of_slice(index, 0, 0, POWER(power), 1), 256,
                    "", 0);
    MUST(of_free(queueing, &x) || of_free(queueing, &index));
}

void prefix_sums(of_type type) {
    static const char *const kinds[] = {"cumsum", "widely spread cumsum", "cancelling cumsum"};
    static const int64_t lengths[] = {POWER(12), POWER(16), POWER(20), 30000001,
                                      POWER(28), POWER(28), POWER(28)};
    of_array x = new_vector(type, POWER(28)), out = new_vector(type, POWER(28));
    for (int i = 0; i < COUNT(lengths); i++) {
        int kind = i < 4 ? 0 : i - 4;
        int64_t skipped = lengths[i] % 2, end = skipped + lengths[i];
        fill_random(x, kind ? wide_spread(type) : 0, 1, nullptr);
        if (kind == 2) /* the second half undoes the first */
            MUST(of_mul(queueing, of_slice(x, 0, -1, POWER(27) - 1, -1),
                        of_slice(x, 0, 0, POWER(27), 1), OF_VALUE(-1)));
        task t = {.out = of_slice(out, 0, skipped, end, 1), .a = of_slice(x, 0, skipped, end, 1)};
        double times[2];
        race(2, (contender *[]){cub_scan, our_cumsum}, (task[]){t, t}, true, times);
        check("r == sum(x)", of_index(t.out, 0, -1), &t, 0);
        MUST(kind == 2 && !of_last_call(queueing).exact_tier);
        print_row(describe(kinds[kind], t.a).text, times[1], "CUB", times[0], 0);
    }
    MUST(of_free(queueing, &x) || of_free(queueing, &out));
}

void atomic_totals(of_type type) {
    task t = {.out = new_vector(type, 1), .a = new_vector(type, POWER(26))};
    of_array result = of_index(t.out, 0, 0);
    MUST(of_accumulator_create(&total) || of_accumulator_device(queueing, total, &total_on_gpu));
    for (int wide = 0; wide < 2; wide++) {
        fill_random(t.a, wide * wide_spread(type), 1, nullptr);
        double times[2];
        for (int whole = 0; whole < 2; whole++) {
            contender *ours = whole ? our_accumulation : our_atomic_add;
            MUST(of_accumulator_reset(queueing, total));
            ours(&t);
            MUST(of_accumulator_read(queueing, result, total));
            check("r == sum(x)", result, &t, 0);
            race(2, (contender *[]){ours, whole ? our_total : racing_add}, (task[]){t, t}, true,
                 times);
            static const char *const names[] = {"of_atomic_add", "of_accumulator_add",
                                                "widely spread of_atomic_add",
                                                "widely spread of_accumulator_add"};
            print_row(describe(names[2 * wide + whole], t.a).text, times[0],
                      whole ? "of_sum" : "atomicAdd", times[1], whole ? 0 : 2);
        }
    }
    MUST(of_accumulator_destroy(queueing, total) || of_free(queueing, &t.out) ||
         of_free(queueing, &t.a));
}
