/* The onefold command. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "npy.h"
#include "output.h"
#include "value.h"

static const char help[] =
    "Usage: onefold FORMULA NAME=VALUE... [-o FILE] [--dtype T] [--device D] [--explain]\n"
    "       onefold --info\n"
    "\n"
    "Computes a formula in NumPy's spelling, with exact sums, and prints a row to a line.\n"
    "\n"
    "A VALUE is a number, a list such as [[1,2],[3,4]], a .npy file, a text table of numbers,\n"
    "or - for standard input. One row or one column of text is a vector.\n"
    "\n"
    "  -o, --output FILE  write .npy or .csv; FILE is replaced only on success\n"
    "      --dtype T      the result's type: bool, int8 to int64, uint8 to uint64, float16,\n"
    "                     bfloat16, float32 or float64\n"
    "      --device D     cpu, cuda, cuda:1, or auto, which for these values is the CPU\n"
    "      --explain      describe the passes and their CUDA source, and compute nothing\n"
    "      --info         show the CPU path, driver, NVRTC and GPUs, or what to install\n"
    "  -h, --help, --version\n"
    "\n"
    "Operators:  + - * / // % ** @ .T < <= > >= == != & | ~\n"
    "Functions:  abs sqrt exp log sin cos tanh floor ceil fma minimum maximum clip where\n"
    "            isnan isfinite, and each type's name as a cast\n"
    "Reductions: sum cumsum mean nansum nanmean var std norm dot min max argmin argmax any all,\n"
    "            with axis= and keepdims=\n"
    "\n"
    "Examples:\n"
    "  onefold 'A @ x' 'A=[[1,1],[1,1]]' 'x=[4,6]'\n"
    "  onefold 'mean(t, axis=0)' t=readings.csv\n"
    "  onefold 'sqrt(sum((a - b)**2))' a=first.npy b=second.npy\n"
    "  onefold '(x - mean(x)) / std(x)' x=data.npy -o data.npy\n"
    "  seq 100 | onefold 'sum(1 / n)' n=-\n";

enum { COMPUTE, OUTPUT = 'o', HELP = 'h', DTYPE = 256, DEVICE, EXPLAIN, INFO, VERSION };

typedef struct {
    int action;
    const char *formula, *path, *device;
    of_type type;
    int count;
    of_binding bindings[OF_MAX_BINDINGS];
    const char *texts[OF_MAX_BINDINGS];
} command;

/* ---- Arguments ---- */

static bool take_word(command *c, char *word) {
    char *equals = strchr(word, '=');
    if (!c->formula) {
        c->formula = word;
        return true;
    }
    if (!equals || equals == word)
        return complain("\"%s\" is not NAME=VALUE; name a file as in x=data.csv, and put quotes "
                        "around a formula or list that has spaces",
                        word);
    if (c->count == OF_MAX_BINDINGS)
        return complain("the limit is %d values; split the formula", OF_MAX_BINDINGS);
    *equals = 0;
    for (int i = 0; i < c->count; i++)
        if (!strcmp(equals + 1, "-") && !strcmp(c->texts[i], "-"))
            return complain("%s and %s are both standard input; use one name for it",
                            c->bindings[i].name, word);
    c->texts[c->count] = equals + 1;
    c->bindings[c->count++] = (of_binding){word, OF_VALUE(0)};
    return true;
}

static bool take_option(command *c, int option) {
    switch (option) {
    case OUTPUT: c->path = optarg; return true;
    case DEVICE: c->device = optarg; return true;
    case DTYPE:
        for (c->type = OF_INT8; of_type_name(c->type); c->type++)
            if (!strcmp(optarg, of_type_name(c->type)))
                return true;
        return complain("--dtype %s is no type; use one such as float32, float64 or int64", optarg);
    case '?': return complain("try onefold --help");
    default: c->action = option; return true;
    }
}

/* A formula may begin with a minus sign. */
static bool is_option(const command *c, const char *word) {
    return !strncmp(word, "--", 2) || !strcmp(word, "-h") || !strcmp(word, "-o") ||
           (!strncmp(word, "-o", 2) &&
            (has_extension(word, ".npy") || has_extension(word, ".csv"))) ||
           (c->formula && *word == '-' && word[1]);
}

static bool read_arguments(command *c, int count, char **words) {
    static const struct option options[] = {{"output", required_argument, nullptr, OUTPUT},
                                            {"dtype", required_argument, nullptr, DTYPE},
                                            {"device", required_argument, nullptr, DEVICE},
                                            {"explain", no_argument, nullptr, EXPLAIN},
                                            {"info", no_argument, nullptr, INFO},
                                            {"help", no_argument, nullptr, HELP},
                                            {"version", no_argument, nullptr, VERSION},
                                            {}};
    for (bool options_ended = false; optind < count;) {
        if (!options_ended && !strcmp(words[optind], "--")) {
            options_ended = true;
            optind++;
        } else if (options_ended || !is_option(c, words[optind])
                       ? !take_word(c, words[optind++])
                       : !take_option(c, getopt_long(count, words, "+o:h", options, nullptr))) {
            return false;
        }
    }
    return c->formula || (c->action != COMPUTE && c->action != EXPLAIN) ||
           complain("give a formula, as in onefold 'sum(x)' x=data.csv; try onefold --help");
}

/* ---- Actions ---- */

static bool print_text(const char *text) {
    return (fputs(text, stdout) >= 0 && !fflush(stdout)) ||
           complain("cannot write to standard output: %m");
}

static bool print_description(of_status status, char **text) {
    bool printed = succeeded(status) && print_text(*text);
    free(*text);
    return printed;
}

/* What can be found wrong before a long read. The default context honours ONEFOLD_THREADS too. */
static bool check_ahead(const command *c) {
    of_context *trial;
    if (c->device && (!succeeded(of_open(&trial, c->device)) || !succeeded(of_close(trial))))
        return false;
    if (c->device && setenv("ONEFOLD_DEVICE", c->device, true))
        return complain("cannot set the device: %m");
    of_type type;
    of_shape shape;
    of_status status = of_result(nullptr, &type, &shape, c->formula, c->bindings, c->count);
    return status == OF_ERROR_SHAPE || succeeded(status); /* the values are only stand-ins */
}

static bool compute(command *c, value *values, output *o) {
    for (int i = 0; i < c->count; i++) {
        if (!read_value(c->bindings[i].name, c->texts[i], &values[i]))
            return false;
        c->bindings[i].array = values[i].view;
    }
    of_type type;
    of_shape shape;
    if (!succeeded(of_result(nullptr, &type, &shape, c->formula, c->bindings, c->count)) ||
        !make_room(o, c->type ? c->type : type, shape))
        return false;
    char *text;
    end_task();
    if (c->action == EXPLAIN)
        return print_description(
            of_explain(nullptr, &text, o->result, c->formula, c->bindings, c->count), &text);
    begin_computing();
    of_status status = of_eval(nullptr, o->result, c->formula, c->bindings, c->count);
    end_task();
    return succeeded(status) && finish_output(o);
}

static bool run(command *c) {
    char *text;
    if (c->action == HELP || c->action == VERSION)
        return print_text(c->action == HELP ? help : "onefold " OF_VERSION "\n");
    if (c->action == INFO)
        return print_description(of_info(&text), &text);
    value values[OF_MAX_BINDINGS] = {};
    output o;
    bool done =
        open_output(&o, c->path, c->action == EXPLAIN) && check_ahead(c) && compute(c, values, &o);
    close_output(&o);
    for (int i = 0; i < c->count; i++)
        release_value(&values[i]);
    return done;
}

int main(int count, char **words) {
    command c = {};
    words[0] = "onefold"; /* for getopt's messages */
    return !read_arguments(&c, count, words) ? 2 : !run(&c);
}
