#include "agent/probe/calibration.h"

#include "agent/host/obstacles.h"
#include "agent/probe/links.h"
#include "agent/unwind/machine.h"
#include "common/clock.h"
#include "common/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#define FIRST_FUNCTION (PROBE_FUNCTIONS - CALIBRATION_FUNCTIONS)
#define ROUNDS 7
#define CALLS_AT_FIRST 20 /* in a round */
#define CALLS_LATER 3
#define FUNCTION_SIZE 16

/* Two with returns probed and two without. */
__asm__(".pushsection .text\n"
        ".balign 16\n"
        "calibration_functions:\n"
        ".rept 2\n" CODE_ENTRY ";" CODE_EMULATED "; .balign 16\n" CODE_ENTRY ";" CODE_STEPPED
        "; .balign 16\n"
        ".endr\n"
        ".popsection");
extern const char calibration_functions[] __attribute__((visibility("hidden")));

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint32_t time_calls(size_t function, int calls)
{
    int (*call)(int) = (int (*)(int))(uintptr_t)(calibration_functions + function * FUNCTION_SIZE);
    uint64_t times[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_now();
        for (int i = 0; i < calls; i++)
            call(0);
        times[round] = (clock_now() - start) / calls;
    }
    qsort(times, ROUNDS, sizeof(times[0]), ascending);
    return times[ROUNDS / 2];
}

/* Of the lowest bucket: to take too much off a call's time would be worse than too little. */
static uint32_t least_latency(const struct tally_list *list, size_t function)
{
    uint64_t least = UINT64_MAX;
    array_each (each, &list->all)
        if (each->key.function == FIRST_FUNCTION + function && each->key.bucket &&
            each->tally.timed && each->tally.time / each->tally.timed < least)
            least = each->tally.time / each->tally.timed;
    return least == UINT64_MAX ? 0 : least;
}

static bool attach_to_ourselves(struct links *links, struct probe_programs *programs,
                                const struct probe_plan *plan)
{
    AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct elf_file *file = fd < 0 ? NULL : elf_file_open(fd);
    GElf_Ehdr header;
    uint64_t first = file && gelf_getehdr(elf_file_handle(file), &header)
                         ? elf_file_code_offset(file, (uintptr_t)calibration_functions -
                                                          getauxval(AT_ENTRY) + header.e_entry)
                         : 0;
    elf_file_destroy(file);
    struct probe_site sites[CALIBRATION_FUNCTIONS];
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        sites[i] = (struct probe_site){first + i * FUNCTION_SIZE + CODE_ENTRY_SIZE,
                                       {.function = FIRST_FUNCTION + i, .has_return = i < 2}};
        programs->control->plans[FIRST_FUNCTION + i] = *plan;
    }
    programs->control->processes[0].pid = getpid();
    return first && links_open(links, programs, getpid(), fd, sites, COUNT_OF(sites));
}

int probe_costs_measure(struct probe_programs *programs, struct links *links,
                        const struct probe_plan *plan, struct error *error)
{
    if (!attach_to_ourselves(links, programs, plan)) {
        obstacle_to_probes(errno, error);
        return error_set(error, "cannot attach probes: %s", error->text);
    }
    struct probe_costs costs;
    for (size_t stepped = 0; stepped < 2; stepped++) {
        costs.both[stepped] = time_calls(stepped, CALLS_AT_FIRST);
        costs.entry[stepped] = time_calls(2 + stepped, CALLS_AT_FIRST);
    }

    struct tally_list list = {0};
    probe_programs_turn(programs);
    probe_programs_take(programs, &list);
    for (size_t stepped = 0; stepped < 2; stepped++)
        costs.inside[stepped] = least_latency(&list, stepped);
    array_deinit(&list.all);
    programs->control->costs = costs;
    return 0;
}

static uint32_t moved_towards(uint32_t old, uint32_t news)
{
    return (3 * (uint64_t)old + news) / 4;
}

void probe_costs_update(struct probe_programs *programs)
{
    volatile struct probe_costs *costs = &programs->control->costs;
    for (size_t stepped = 0; stepped < 2; stepped++) {
        costs->both[stepped] =
            moved_towards(costs->both[stepped], time_calls(stepped, CALLS_LATER));
        costs->entry[stepped] =
            moved_towards(costs->entry[stepped], time_calls(2 + stepped, CALLS_LATER));
    }
}
