/* Exact sums over the ranks of an MPI communicator, with the bits that one process would get.
 *
 * It is all in this header, so it is compiled against your MPI, and the library needs none. Every
 * rank of an intracommunicator must make the same call. If one fails, all give its status and its
 * sentence. Names that end in an underscore are private. */
#ifndef ONEFOLD_MPI_H
#define ONEFOLD_MPI_H

#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../onefold.h"

/* MPI returns its errors only if the communicator's handler is set to. */
static inline of_status of_mpi_check_(const char *name, int error) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    if (error == MPI_SUCCESS)
        return OF_OK;
    MPI_Error_string(error, text, &length);
    return of_fail_(OF_ERROR_DEVICE, "%s: MPI failed: %s", name, text);
}

static inline of_status of_mpi_ready_(const char *name, MPI_Comm ranks) {
    int started = 0, ended = 0, has_two_groups = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started || ended)
        return of_fail_(OF_ERROR_ARGUMENT,
                        "%s: MPI is not running; call this between MPI_Init and MPI_Finalize",
                        name);
    if (ranks == MPI_COMM_NULL || MPI_Comm_test_inter(ranks, &has_two_groups) || has_two_groups)
        return of_fail_(
            OF_ERROR_ARGUMENT,
            "%s: the communicator is null or has two groups; pass one such as MPI_COMM_WORLD",
            name);
    return OF_OK;
}

/* Gives every rank the failure of the first that had one, and checks that their counts are equal.
 */
static inline of_status of_mpi_agree_(const char *name, of_status status, int count,
                                      MPI_Comm ranks) {
    int rank = 0, least[3];
    MPI_Comm_rank(ranks, &rank);
    const int own[3] = {status ? rank : INT_MAX, count, ~count};
    of_status agreed = of_mpi_check_(name, MPI_Allreduce(own, least, 3, MPI_INT, MPI_MIN, ranks));
    if (agreed)
        return agreed;
    if (least[0] == INT_MAX && least[1] != ~least[2])
        return of_fail_(OF_ERROR_ARGUMENT,
                        "%s: count is %d on one rank and %d on another; pass the same on all", name,
                        least[1], ~least[2]);
    if (least[0] == INT_MAX)
        return OF_OK;
    char news[1024] = {(char)status};
    const char *sentence = of_error(); /* less the name of a call that this header made */
    sentence += strncmp(sentence, "of_", 3) ? 0 : strcspn(sentence, " ") + 1;
    (void)snprintf(news + 1, sizeof news - 1, "%.*s", (int)strcspn(sentence, "\n"), sentence);
    agreed = of_mpi_check_(name, MPI_Bcast(news, (int)sizeof news, MPI_CHAR, least[0], ranks));
    return agreed ? agreed
                  : of_fail_((of_status)news[0], "%s: on rank %d: %s", name, least[0], news + 1);
}

/* The operation: integer additions, so any order and any tree give one result. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static inline void of_mpi_add_(void *from, void *to, int *count, MPI_Datatype *type) {
    const int64_t *terms = (const int64_t *)from;
    int64_t *sums = (int64_t *)to;
    (void)type;
    for (int i = 0; i < *count; i++, terms += OF_TOTAL_WORDS_, sums += OF_TOTAL_WORDS_) {
        for (int k = 0; k < OF_TOTAL_WORDS_ - 1; k++)
            sums[k] += terms[k];
        sums[OF_TOTAL_WORDS_ - 1] |= terms[OF_TOTAL_WORDS_ - 1];
    }
}

static inline int of_mpi_add_words_(int64_t *words, int count, MPI_Comm ranks) {
    MPI_Datatype total = MPI_DATATYPE_NULL;
    MPI_Op add = MPI_OP_NULL;
    int error = MPI_Type_contiguous(OF_TOTAL_WORDS_, MPI_INT64_T, &total);
    error = error ? error : MPI_Type_commit(&total);
    error = error ? error : MPI_Op_create(of_mpi_add_, 1, &add);
    error = error ? error : MPI_Allreduce(MPI_IN_PLACE, words, count, total, add, ranks);
    if (add != MPI_OP_NULL)
        MPI_Op_free(&add);
    if (total != MPI_DATATYPE_NULL)
        MPI_Type_free(&total);
    return error;
}

/* `status` is this rank's so far. What it gives after the ranks have agreed to go on is its own. */
static inline of_status of_mpi_merge_(const char *name, of_status status, of_context *context,
                                      of_accumulator *const *accumulators, int count,
                                      MPI_Comm ranks, of_status *own) {
    int64_t *words =
        status ? NULL : (int64_t *)calloc((size_t)count + 1, OF_TOTAL_WORDS_ * sizeof *words);
    if (!status && !words)
        status = of_fail_(OF_ERROR_MEMORY,
                          "the host has no memory for %d totals; pass fewer at a time", count);
    for (int i = 0; i < count && !status; i++)
        status = of_export_(context, accumulators[i], words + (size_t)i * OF_TOTAL_WORDS_);
    status = of_mpi_agree_(name, status, count, ranks);
    status =
        status || !words ? status : of_mpi_check_(name, of_mpi_add_words_(words, count, ranks));
    *own = status ? status : of_import_(context, accumulators, count, words);
    free(words);
    return status;
}

/* Makes each accumulator, on every rank, the sum of those at its place on all the ranks. */
OF_MUST_CHECK_ static inline of_status of_mpi_allreduce(of_context *context,
                                                        of_accumulator *const *accumulators,
                                                        int count, MPI_Comm ranks) {
    of_status own = OF_OK, status = of_mpi_ready_(__func__, ranks);
    if (status)
        return status;
    if (count < 0 || (count && !accumulators))
        own = of_fail_(OF_ERROR_ARGUMENT,
                       "accumulators is null or count is negative; pass an array and its length");
    status = of_mpi_merge_(__func__, own, context, accumulators, count, ranks, &own);
    return status ? status : of_mpi_agree_(__func__, own, count, ranks);
}

/* All the ranks round their total before any stores it. */
static inline of_status of_mpi_total_(const char *name, of_status own, of_context *context,
                                      of_array out, MPI_Comm ranks, const char *text,
                                      const of_binding *bindings, int count) {
    of_accumulator *total = NULL;
    of_status status = of_mpi_ready_(name, ranks);
    if (status)
        return status;
    of_type type = OF_NO_TYPE;
    of_shape shape;
    own = own ? own : of_result(context, &type, &shape, text, bindings, count);
    if (!own && type != OF_INT64 && out.type && (out.type < OF_FLOAT32 || out.type == OF_BOOL))
        own = of_fail_(OF_ERROR_TYPE, "out is %s, but the terms are floats; use a float output",
                       of_type_name(out.type));
    own = own ? own : of_accumulator_create(&total);
    own = own ? own : of_accumulator_eval(context, total, text, bindings, count);
    status = of_mpi_merge_(name, own, context, &total, 1, ranks, &own);
    if (!status)
        status = of_mpi_agree_(name, own ? own : of_check_read_(context, out, total), 1, ranks);
    if (!status)
        status = of_mpi_agree_(name, of_accumulator_read(context, out, total), 1, ranks);
    of_accumulator_destroy(context, total);
    return status;
}

/* Gives every rank the sum of all the ranks' elements. A share may have any shape, or be empty. */
OF_MUST_CHECK_ static inline of_status of_mpi_sum(of_context *context, of_array out, of_array x,
                                                  MPI_Comm ranks) {
    const of_binding bindings[] = {{"x", x}};
    return of_mpi_total_(__func__, OF_OK, context, out, ranks, "sum(x)", bindings, 1);
}

/* The same for the exact products of two vectors, which are shared out alike. */
OF_MUST_CHECK_ static inline of_status of_mpi_dot(of_context *context, of_array out, of_array a,
                                                  of_array b, MPI_Comm ranks) {
    const of_binding bindings[] = {{"a", a}, {"b", b}};
    of_status own =
        a.type && b.type && (a.rank != 1 || b.rank != 1 || a.shape[0] != b.shape[0])
            ? of_fail_(OF_ERROR_SHAPE,
                       "a and b are not two vectors of one length; share them out alike")
            : OF_OK;
    return of_mpi_total_(__func__, own, context, out, ranks, "a @ b", bindings, 2);
}

#endif
