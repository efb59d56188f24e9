#include "cuda/source.h"

#include <inttypes.h>

#include "core/text.h"
#include "core/type.h"

#define FOLD_NAME(upper, lower) "FOLD_" #upper,
static const char *const fold_names[] = {ALL_FOLDS(FOLD_NAME)};

static void print_stage_forms(FILE *text, const step *s) {
    fprintf(text, "#define STAGE_COUNT %d\n#define STAGES(X)", s->stage_count);
    for (int i = 0; i < s->stage_count; i++) {
        fold_form form = s->stages[i].fold;
        fprintf(text, " \\\n    X(%d, %s, %s, %d, %d, %s)", i, fold_names[form.kind],
                type_constant(form.terms), form.products, form.words, type_constant(form.result));
    }
    fputc('\n', text);
}

static void print_shape_constants(FILE *text, const step *s, const launch_shape *shape) {
    fprintf(
        text,
        "#define THREADS %d\n#define RESIDENT_BLOCKS %d\n#define PACK %d\n"
        "#define PACK_OUTPUTS %d\n#define DEPTH %d\n#define OUTPUT_RANK %d\n#define TERM_RANK %d\n"
        "#define NARROW %d\n#define BAND_WIDTH %d\n#define BAND_ROWS %d\n"
        "#define BANDS_TERMS %d\n",
        shape->threads, shape->resident_blocks, shape->pack, shape->pack_outputs, shape->depth,
        s->walks[OUTPUTS].rank, s->walks[TERMS].rank, shape->narrow, shape->band_width,
        shape->band_rows, shape->banded == TERMS);
    if (s->kind == STEP_MAP) {
        fprintf(text, "#define TRANSPOSES %d\n", shape->transposes);
        return;
    }
    fprintf(text, "#define HELD %d\n#define TERM_LANES %d\n", shape->held, shape->term_lanes);
    if (s->kind == STEP_STAGES) {
        print_stage_forms(text, s);
        return;
    }
    fprintf(text,
            "#define SPLIT %d\n#define HAS_EXACT_TIER %d\n"
            "#define SLOTS %d\n#define BATCH %d\n#define EXACT_DEPTH %d\n",
            shape->split, shape->exact_tier, shape->slots, shape->batch, shape->exact_depth);
    fprintf(text, "#define WHOLE_CHUNKS %d\n#define ROW_LEADER %d\n#define CARRIES %d\n",
            shape->whole_chunks, shape->row_heads ? s->leader : 0, s->carries);
    fprintf(text, "#define RECORDS %d\n", s->fold.kind == FOLD_TOTAL);
    if (s->kind == STEP_SCAN)
        fprintf(text, "#define RESETS %d\n#define LOAD_DEPTH %d\n",
                s->period < s->walks[TERMS].count, shape->load_depth);
    if (s->kind == STEP_SCATTER)
        fprintf(text,
                "#define HAS_COLUMNS %d\n#define HAS_TABLE %d\n#define PAIRS %d\n#define "
                "WORD_NUMBER uint%d_t\n",
                s->bins.columns > 1, s->bins.entries > 0, shape->pairs,
                s->bins.words >> 31 ? 64 : 32);
    fprintf(text,
            "#define FOLD_KIND %s\n#define FOLD_TERMS %s\n#define FOLD_PRODUCTS %d\n"
            "#define FOLD_WORDS %d\n#define FOLD_RESULT %s\n#define DIVISOR %d\n",
            fold_names[s->fold.kind], type_constant(s->fold.terms), s->fold.products, s->fold.words,
            type_constant(s->fold.result), s->divisor);
}

static const char *stride_name(int64_t stride) {
    return stride == 0 ? "STRIDE_ZERO" : stride == 1 ? "STRIDE_ONE" : "STRIDE_ANY";
}

static void print_operands(FILE *text, const step *s, const launch_shape *shape) {
    static const char *const accesses[] = {"ACCESS_VALUE", "ACCESS_POSITION", "ACCESS_SINGLY",
                                           "ACCESS_PACKS"};
    const step_operand *o = s->operands;
    fprintf(text,
            "#define OPERANDS %d\n#define OUTPUT_TYPE %s\n#define OUTPUT_SIZE %d\n"
            "#define OUTPUT_ACCESS %s\n#define OUTPUT_STRIDE %s\n#define PREFIX_STRIDE %s\n",
            s->operand_count, type_constant(o->type), size_of(o->type),
            accesses[access_of(s, shape, o)], stride_name(o->stride[OUTPUTS][0]),
            stride_name(o->stride[TERMS][0]));
    for (level reader = OUTPUTS; reader <= TERMS; reader++) {
        fprintf(text, "#define %s_INPUTS(X)", reader == TERMS ? "TERM" : "OUTPUT");
        for (o = s->operands + 1; o < s->operands + s->operand_count; o++)
            if (o->level == reader)
                fprintf(text, " \\\n    X(%td, %s, %d, %s, %s, %s)", o - s->operands,
                        type_constant(o->type), o->kind == BY_POSITION ? 1 : size_of(o->type),
                        accesses[access_of(s, shape, o)], stride_name(o->stride[OUTPUTS][0]),
                        stride_name(o->stride[TERMS][0]));
        fputc('\n', text);
    }
}

static bool is_elementary(const program *p) {
#define IS_IT(name, ...) p->code[at].operation == OPERATION_##name ||
    for (int at = 0; at < p->length; at++)
        if (ELEMENTARY_OPERATIONS(IS_IT) false)
            return true;
    return false;
}

/* Values from before the instruction `first` wait in their slots. */
static void print_value(FILE *text, const program *p, int at, int first) {
    if (at >= first)
        fprintf(text, "v%d", at);
    else
        fprintf(text, "scalar_of_bits(%s, slots[%d])", type_constant(p->code[at].type),
                p->code[at].slot);
}

static void print_instruction(FILE *text, const program *p, int at, int first) {
    const instruction *i = &p->code[at];
    fprintf(text, "    scalar v%d = ", at);
    if (i->operation == OPERATION_CONSTANT) {
        fprintf(text, "scalar_of_bits(%s, 0x%" PRIx64 ");\n", type_constant(i->type), i->detail);
    } else if (i->operation == OPERATION_TOTAL) { /* totals lie from the output's place down */
        fprintf(text, "in[%d];\n", -(int)i->detail);
    } else if (i->operation == OPERATION_INPUT) {
        fprintf(text, "in[%" PRIu64 "];\n", i->detail);
    } else {
        const operation_facts *facts = &operations[i->operation];
        fprintf(text, "%s(%s, ", facts->function,
                type_constant(p->code[i->in[facts->arity - 1]].type));
        if (i->operation == OPERATION_CONVERT)
            fprintf(text, "%s, ", type_constant(i->type));
        for (int k = 0; k < facts->arity; k++) {
            print_value(text, p, i->in[k], first);
            fputs(", ", text);
        }
        fputs("faults);\n", text);
    }
}

/* NVRTC's time is quadratic in a function's length. Gives the number of parts. */
static int print_parts(FILE *text, const program *p, const char *name) {
    int parts = 0;
    for (int at = 0; at < p->length; parts++) {
        fprintf(text,
                "\nOUT_OF_LINE void %s_part_%d(const scalar *in, uint64_t *__restrict__ slots, "
                "unsigned *__restrict__ faults) {\n",
                name, parts);
        for (int first = at, cost = 0; at < p->length && cost < LONG_PROGRAM_COST; at++) {
            const instruction *i = &p->code[at];
            print_instruction(text, p, at, first);
            fprintf(text, "    slots[%d] = bits_of_scalar(%s, v%d);\n", i->slot,
                    type_constant(i->type), at);
            cost += instruction_cost(i);
        }
        fputs("}\n", text);
    }
    return parts;
}

static void print_program(FILE *text, const launch_shape *shape, const program *p, const char *name,
                          int results) {
    int parts = shape->long_programs ? print_parts(text, p, name) : 0;
    fprintf(text, "\n%s void each_%s(const scalar *in, scalar *results, unsigned *faults) {\n",
            parts ? "OUT_OF_LINE" : "INLINE", name);
    if (parts)
        fprintf(text, "    uint64_t slots[%d];\n", p->slots);
    for (int part = 0; part < parts; part++)
        fprintf(text, "    %s_part_%d(in, slots, faults);\n", name, part);
    for (int at = 0; at < p->length && !parts; at++)
        print_instruction(text, p, at, 0);
    for (int i = 0; i < results && p->length; i++) {
        fprintf(text, "    results[%d] = ", i);
        print_value(text, p, p->results[i], parts ? p->length : 0);
        fputs(";\n", text);
    }
    fputs("}\n", text);
}

const char *embedded_text(const char *name) {
    int i = 0;
    while (strcmp(embedded_names[i], name) != 0)
        i++;
    return embedded_texts[i];
}

typedef struct {
    const step *step;
    const launch_shape *shape;
} shaped_step;

static of_status print_header(FILE *text, const void *data) {
    const step *s = ((const shaped_step *)data)->step;
    const launch_shape *shape = ((const shaped_step *)data)->shape;
    print_shape_constants(text, s, shape);
    print_operands(text, s, shape);
    bool elementary = is_elementary(&s->programs[OUTPUTS]) || is_elementary(&s->programs[TERMS]);
    for (int i = 0; i < s->stage_count; i++)
        elementary |= is_elementary(&s->stages[i].terms);
    fprintf(text, "\n#include \"math/%s.h\"\n", elementary ? "elementary" : "element");
    for (int i = 0; i < s->stage_count; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "stage_%d", i);
        print_program(text, shape, &s->stages[i].terms, name, 2);
    }
    print_program(text, shape, &s->programs[TERMS], "term", 2);
    print_program(text, shape, &s->programs[OUTPUTS], "output", 1);
    return OF_OK;
}

of_status print_source(const step *s, const launch_shape *shape, kernel_source *source) {
    static const char *const files[] = {[STEP_MAP] = "cuda/kernels/map.cu",
                                        [STEP_REDUCE] = "cuda/kernels/reduce.cu",
                                        [STEP_STAGES] = "cuda/kernels/stages.cu",
                                        [STEP_SCAN] = "cuda/kernels/rescan.cu",
                                        [STEP_SCATTER] = "cuda/kernels/scatter.cu"};
    source->file = s->period         ? "cuda/kernels/scan.cu"
                   : s->bins.by_rows ? "cuda/kernels/rows.cu"
                                     : files[s->kind];
    return print_to_memory(print_header, &(shaped_step){s, shape}, &source->header);
}
