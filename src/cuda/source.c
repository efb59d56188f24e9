#include "cuda/source.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/type.h"

static void print_shape_constants(FILE *text, const step *s, const launch_shape *shape) {
    fprintf(text,
            "#define THREADS %d\n#define RESIDENT_BLOCKS %d\n#define PACK %d\n"
            "#define PACK_OUTPUTS %d\n#define DEPTH %d\n"
            "#define OUTPUT_RANK %d\n#define TERM_RANK %d\n",
            shape->threads, shape->resident_blocks, shape->pack, shape->pack_outputs, shape->depth,
            s->outputs.rank, s->terms.rank);
    if (s->kind == STEP_REDUCE)
        fprintf(text,
                "#define HELD %d\n#define TERM_LANES %d\n#define SPLIT %d\n"
                "#define SLOTS %d\n#define BATCH %d\n"
                "#define SUM_TERMS %s\n#define SUM_PRODUCTS %d\n#define SUM_WORDS %d\n",
                shape->held, shape->term_lanes, shape->split, shape->slots, shape->batch,
                type_constant(s->sum.terms), s->sum.products, s->sum.words);
}

static void print_operands(FILE *text, const step *s, const launch_shape *shape) {
    static const char *const kinds[] = {"STRIDE_ZERO", "STRIDE_ONE", "STRIDE_ANY"};
    fprintf(text, "#define OPERANDS %d\n#define OPERAND_FORMS {", s->operand_count);
    for (const operand_form *f = shape->forms; f < shape->forms + s->operand_count; f++)
        fprintf(text, " \\\n    {%s, %d, %d, %s, %s},", type_constant(f->type), f->literal,
                f->packed, kinds[f->along_outputs], kinds[f->along_terms]);
    fputs("}\n", text);
}

static void print_instruction(FILE *text, const step *s, const instruction *i) {
#define FUNCTION_NAME(name, function, ...) [OPERATION_##name] = #function,
    static const char *const functions[] = {BINARY_OPERATIONS(FUNCTION_NAME)};
    const char *type = type_constant(i->type);
    switch (i->operation) {
    case OPERATION_INPUT: fprintf(text, "in[%d]", i->a); break;
    case OPERATION_ZERO: fprintf(text, "scalar_of_bits(%s, 0)", type); break;
    case OPERATION_CONVERT:
        fprintf(text, "convert(%s, %s, v%d, faults)", type_constant(s->program[i->a].type), type,
                i->a);
        break;
    case OPERATION_STANDARDISE_NAN: fprintf(text, "standardise_nan(%s, v%d)", type, i->a); break;
    default: fprintf(text, "%s(%s, v%d, v%d, faults)", functions[i->operation], type, i->a, i->b);
    }
}

static void print_element(FILE *text, const step *s) {
    fputs("\nINLINE void element(const scalar *in, scalar *a, scalar *b, unsigned *faults) {\n",
          text);
    for (int at = 0; at < s->length; at++) {
        fprintf(text, "    scalar v%d = ", at);
        print_instruction(text, s, &s->program[at]);
        fputs(";\n", text);
    }
    fprintf(text, "    *a = v%d;\n    *b = v%d;\n}\n", s->results[0], s->results[1]);
}

of_status print_source(const step *s, const launch_shape *shape, kernel_source *source) {
    size_t length;
    *source = (kernel_source){
        s->kind == STEP_MAP ? "cuda/kernels/map.cu" : "cuda/kernels/reduce.cu", NULL};
    FILE *text = open_memstream(&source->header, &length);
    if (!text)
        return fail_out_of_memory(BUFSIZ);
    print_shape_constants(text, s, shape);
    print_operands(text, s, shape);
    print_element(text, s);
    bool failed = ferror(text);
    if (fclose(text) || failed || !source->header) {
        free(source->header);
        return fail_out_of_memory(BUFSIZ);
    }
    return OF_OK;
}
