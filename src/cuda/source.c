#include "cuda/source.h"

#include <inttypes.h>

#include "core/text.h"
#include "core/type.h"

static void print_shape_constants(FILE *text, const step *s, const launch_shape *shape) {
    fprintf(
        text,
        "#define THREADS %d\n#define RESIDENT_BLOCKS %d\n#define PACK %d\n"
        "#define PACK_OUTPUTS %d\n#define DEPTH %d\n#define OUTPUT_RANK %d\n#define TERM_RANK %d\n"
        "#define NARROW %d\n#define BAND_WIDTH %d\n#define BAND_ROWS %d\n",
        shape->threads, shape->resident_blocks, shape->pack, shape->pack_outputs, shape->depth,
        s->walks[OUTPUTS].rank, s->walks[TERMS].rank, shape->narrow, shape->band_width,
        shape->band_rows);
    if (s->kind == STEP_MAP)
        return;
#define FOLD_NAME(upper, lower) "FOLD_" #upper,
    static const char *const kinds[] = {ALL_FOLDS(FOLD_NAME)};
    fprintf(text,
            "#define HELD %d\n#define TERM_LANES %d\n#define SPLIT %d\n#define HAS_EXACT_TIER %d\n"
            "#define SLOTS %d\n#define BATCH %d\n#define EXACT_DEPTH %d\n",
            shape->held, shape->term_lanes, shape->split, shape->exact_tier, shape->slots,
            shape->batch, shape->exact_depth);
    fprintf(text, "#define WHOLE_CHUNKS %d\n#define ROW_LEADER %d\n", shape->whole_chunks,
            shape->row_heads ? s->leader : 0);
    fprintf(text,
            "#define FOLD_KIND %s\n#define FOLD_TERMS %s\n#define FOLD_PRODUCTS %d\n"
            "#define FOLD_WORDS %d\n#define FOLD_RESULT %s\n#define DIVISOR %d\n",
            kinds[s->fold.kind], type_constant(s->fold.terms), s->fold.products, s->fold.words,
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
            "#define OUTPUT_ACCESS %s\n#define OUTPUT_STRIDE %s\n",
            s->operand_count, type_constant(o->type), size_of(o->type),
            accesses[access_of(s, shape, o)], stride_name(o->stride[OUTPUTS][0]));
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

static void print_instruction(FILE *text, const program *p, const instruction *i) {
    if (i->operation == OPERATION_CONSTANT) {
        fprintf(text, "scalar_of_bits(%s, 0x%" PRIx64 ")", type_constant(i->type), i->detail);
    } else if (!is_elementwise(i->operation)) { /* a fold's total is in the output's place */
        fprintf(text, "in[%" PRIu64 "]", i->detail);
    } else {
        const operation_facts *facts = &operations[i->operation];
        fprintf(text, "%s(%s, ", facts->function,
                type_constant(p->code[i->in[facts->arity - 1]].type));
        if (i->operation == OPERATION_CONVERT)
            fprintf(text, "%s, ", type_constant(i->type));
        for (int k = 0; k < facts->arity; k++)
            fprintf(text, "v%d, ", i->in[k]);
        fputs("faults)", text);
    }
}

static void print_program(FILE *text, const step *s, const launch_shape *shape, level which) {
    const program *p = &s->programs[which];
    fprintf(text, "\n%s void each_%s(const scalar *in, scalar *results, unsigned *faults) {\n",
            shape->long_programs ? "OUT_OF_LINE" : "INLINE", which == TERMS ? "term" : "output");
    for (int at = 0; at < p->length; at++) {
        fprintf(text, "    scalar v%d = ", at);
        print_instruction(text, p, &p->code[at]);
        fputs(";\n", text);
    }
    for (int i = 0; i < (which == TERMS ? 2 : 1) && p->length; i++)
        fprintf(text, "    results[%d] = v%d;\n", i, p->results[i]);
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
    fprintf(text, "\n#include \"math/%s.h\"\n", elementary ? "elementary" : "element");
    print_program(text, s, shape, TERMS);
    print_program(text, s, shape, OUTPUTS);
    return OF_OK;
}

of_status print_source(const step *s, const launch_shape *shape, kernel_source *source) {
    source->file = s->kind == STEP_MAP ? "cuda/kernels/map.cu" : "cuda/kernels/reduce.cu";
    return print_to_memory(print_header, &(shaped_step){s, shape}, &source->header);
}
