#include "sweep.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include "heap.h"
#include "support/emulated.h"

typedef struct {
    long blocks, handles;
} holdings;

/* Children share it with their parent. */
static struct {
    fault_kind kind;
    long turn;           /* the chance at which it strikes; 0 for none */
    atomic_long chances; /* so far */
    atomic_bool is_armed, has_struck;
    char victim[64];
    holdings kept;
} *fault;

static emulator_control *emulator;
static void (*current_story)();

static bool strikes(const char *function) {
    if (!fault->is_armed ||
        (++fault->chances != fault->turn && !(fault->kind == ALL_ALLOCATIONS && fault->has_struck)))
        return false;
    if (!atomic_exchange(&fault->has_struck, true))
        strncpy(fault->victim, function, sizeof fault->victim - 1);
    return true;
}

static bool refuses_allocation() {
    return fault->kind != ONE_CUDA_CALL && strikes("malloc");
}

static int refuse_cuda_call(const char *function) {
    enum { OUT_OF_MEMORY = 2, UNKNOWN = 999, NVRTC_INTERNAL = 11 };
    if (fault->kind != ONE_CUDA_CALL || !strikes(function))
        return 0;
    return strstr(function, "nvrtc")   ? NVRTC_INTERNAL
           : strstr(function, "Alloc") ? OUT_OF_MEMORY
                                       : UNKNOWN;
}

[[gnu::constructor]] static void prepare() {
    fault = mmap(nullptr, sizeof *fault, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    heap.refuses = refuses_allocation;
}

void watch_emulator() {
    emulator = find_emulator();
    assert_non_null(emulator);
    heap.is_exempt = emulator->is_running;
    emulator->refuse = refuse_cuda_call;
}

void arm() {
    fault->has_struck = false;
    fault->is_armed = true;
}

bool was_stopped(of_status status, of_status usual) {
    fault->is_armed = false;
    if (status == usual)
        return false;
    if (!fault->has_struck || (status != OF_ERROR_MEMORY && status != OF_ERROR_DEVICE))
        assert_error(status, usual, "");
    if (fault->kind != ONE_CUDA_CALL && !strstr(of_error(), "is missing")) /* as dlopen failed */
        assert_error(status, OF_ERROR_MEMORY, "memory");
    assert_true(!strncmp(of_error(), "of_", 3) && strchr(of_error(), ';'));
    return true;
}

static holdings count_holdings() {
    while (dlerror()) { /* which frees the loader's last complaint */
    }
    return (holdings){heap.blocks, emulator ? emulator->handles : 0};
}

static int take_turn() {
    holdings before = count_holdings();
    current_story();
    holdings after = count_holdings();
    fault->kept = (holdings){after.blocks - before.blocks, after.handles - before.handles};
    return 0;
}

static int take_turn_or_abort() {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    return take_turn();
}

static int take_turn_in_child() {
    return in_child(take_turn_or_abort);
}

static void take_turns(fault_kind kind, int (*take)(), holdings allowed) {
    fault->kind = kind;
    do {
        fault->turn++;
        fault->chances = *fault->victim = 0;
        assert_int_equal(take(), 0);
        /* A handle that the driver will not take back has to stay. */
        int refused = strstr(fault->victim, "Destroy") || strstr(fault->victim, "FreeHost");
        if (fault->kept.blocks > allowed.blocks || fault->kept.handles > refused)
            fail_msg("%ld blocks and %ld handles are left", fault->kept.blocks - allowed.blocks,
                     fault->kept.handles);
    } while (*fault->victim);
    assert_true(fault->turn > 1);
    fault->turn = 0;
}

void sweep(fault_kind kind, void (*story)()) {
    current_story = story;
    story(); /* fills the caches of the process */
    take_turns(kind, take_turn, (holdings){});
}

void sweep_in_children(fault_kind kind, void (*story)()) {
    current_story = story;
    for (int time = 0; time < 2; time++) /* the first fills those on disk */
        assert_int_equal(take_turn_in_child(), 0);
    take_turns(kind, take_turn_in_child, fault->kept);
}

int locate_failure(void **) {
    fault->is_armed = false;
    if (fault->turn)
        print_error("with a fault of kind %d at chance %ld, in %s\n", fault->kind, fault->turn,
                    fault->victim);
    fault->turn = 0;
    return 0;
}
