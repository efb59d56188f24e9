/* <onefold/mpi.h>, under mpirun. Every rank draws the same arrays, and takes its share of them. */
#include <onefold/mpi.h>

#include "support/samples.h"

static int rank, ranks;

/* Uneven, and empty on the second rank. It lies on the context's device. */
static of_array share_of(of_array x) {
    int64_t ends[2];
    for (int i = 0; i < 2; i++) {
        int64_t place = rank + i - (rank + i > 1), parts = ranks - (ranks > 1);
        ends[i] = x.shape[0] * place * place / (parts * parts);
    }
    of_array share;
    assert_ok(of_upload(context, &share, of_slice(x, 0, ends[0], ends[1], 1)));
    return share;
}

TEST(sums_and_dots_have_one_process_s_bits) {
    static const of_type types[] = {OF_FLOAT32, OF_FLOAT64, OF_INT32};
    seed_random(1);
    for (int round = 0; round < 3 * VALUE_KINDS; round++) {
        of_shape shape = OF_SHAPE(round == 1 ? 0 : 1 + random_below(20000));
        sample a = make_input(types[round / VALUE_KINDS], shape, ROW_MAJOR, round % VALUE_KINDS);
        sample b = make_input(a.view.type, shape, ROW_MAJOR, round % VALUE_KINDS);
        if (round % 2)
            mirror(&a.view, 0, true, 1);
        of_array x = share_of(a.view), y = share_of(b.view);
        double together[2] = {}, alone[2] = {};
        assert_ok(of_mpi_sum(context, of_view(together, OF_FLOAT32, (of_shape){}, nullptr), x,
                             MPI_COMM_WORLD));
        assert_ok(of_mpi_dot(context, OF_SCALAR(together[1]), x, y, MPI_COMM_WORLD));
        assert_ok(of_sum(nullptr, of_view(alone, OF_FLOAT32, (of_shape){}, nullptr), a.view));
        assert_ok(of_dot(nullptr, OF_SCALAR(alone[1]), a.view, b.view));
        assert_memory_equal(together, alone, sizeof alone);
        assert_false(of_free(context, &x) || of_free(context, &y));
        free(a.bytes);
        free(b.bytes);
    }
}

TEST(arrays_of_accumulators) {
    enum { TOTALS = 300 };
    of_accumulator *totals[TOTALS];
    for (int i = 0; i < TOTALS; i++) {
        assert_ok(of_accumulator_create(&totals[i]));
        double terms[] = {rank ? -1e300 : 1e300, i * (rank + 1.0)};
        for (int turn = 0; turn < (rank ? 1 : ranks - 1); turn++)
            assert_ok(of_accumulator_add(nullptr, totals[i], OF_SCALAR(terms[0])));
        assert_ok(of_accumulator_add(nullptr, totals[i], OF_SCALAR(terms[1])));
    }
    assert_ok(of_mpi_allreduce(context, totals, TOTALS, MPI_COMM_WORLD));
    assert_ok(of_mpi_allreduce(context, nullptr, 0, MPI_COMM_WORLD));
    for (int i = 0; i < TOTALS; i++) {
        int total;
        assert_ok(of_accumulator_read(nullptr, OF_SCALAR(total), totals[i]));
        assert_int_equal(total, i * ranks * (ranks + 1) / 2);
        assert_ok(of_accumulator_destroy(context, totals[i]));
    }
}

TEST(an_error_on_one_rank_reaches_all) {
    bool last = rank == ranks - 1;
    char where[32];
    (void)snprintf(where, sizeof where, "on rank %d", ranks - 1);
    int x[] = {100, 100}, total = -1;
    signed char small = -1;
    of_array out = OF_SCALAR(total), good = OF_ARRAY(x);
    assert_error(of_mpi_sum(context, out, last ? (of_array){} : good, MPI_COMM_WORLD),
                 OF_ERROR_ARGUMENT, where);
    assert_error(of_mpi_sum(context, last ? OF_VALUE(1) : out, good, MPI_COMM_WORLD),
                 OF_ERROR_ARGUMENT, "read-only");
    assert_error(of_mpi_sum(context, last ? OF_SCALAR(small) : out, good, MPI_COMM_WORLD),
                 OF_ERROR_OVERFLOW, where);
    assert_error(of_mpi_sum(context, out, last ? OF_VALUE(0.5) : good, MPI_COMM_WORLD),
                 OF_ERROR_TYPE, where);
    assert_error(of_mpi_dot(context, out, good, of_slice(good, 0, last, 2, 1), MPI_COMM_WORLD),
                 OF_ERROR_SHAPE, where);
    assert_error(of_mpi_sum(context, out, good, MPI_COMM_NULL), OF_ERROR_ARGUMENT, "communicator");
    assert_true(total == -1 && small == -1);

    of_accumulator *own;
    assert_ok(of_accumulator_create(&own));
    assert_ok(of_accumulator_add(context, own, good));
    assert_error(
        of_mpi_allreduce(context, (of_accumulator *[]){last ? nullptr : own}, 1, MPI_COMM_WORLD),
        OF_ERROR_ARGUMENT, where);
    if (ranks > 1)
        assert_error(of_mpi_allreduce(context, &own, !last, MPI_COMM_WORLD), OF_ERROR_ARGUMENT,
                     "count is 0");
    assert_ok(of_mpi_allreduce(context, &own, 1, MPI_COMM_WORLD));
    assert_ok(of_accumulator_read(context, out, own));
    assert_int_equal(total, 200 * ranks);
    assert_ok(of_accumulator_destroy(context, own));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {CASE(sums_and_dots_have_one_process_s_bits),
                                       CASE(arrays_of_accumulators),
                                       CASE(an_error_on_one_rank_reaches_all)};
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* or the other ranks would wait for this one */
    open_device(argc, argv);
    if (of_mpi_allreduce(context, nullptr, 0, MPI_COMM_WORLD) != OF_ERROR_ARGUMENT)
        return 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    return of_close(context) || MPI_Finalize() || failures;
}
