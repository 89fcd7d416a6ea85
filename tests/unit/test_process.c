/* What the agent keeps of a process: its mappings, and the names in its perf map. */
#include "tests/unit/support.h"

#include "agent/os/capabilities.h"
#include "agent/process/process.h"
#include "common/ring_folder.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNMAPPED 0x10000
#define PAGE 0x1000
#define LINES_KEPT 262144
#define STRANGER 61234

static void map_jit_code(struct process *process)
{
    struct code_mapping code = {.start = UNMAPPED, .end = UNMAPPED + PAGE, .path = ""};
    process_map(process, &code, getpid());
}

TEST(stacks_are_doubted_after_the_release_of_a_module_that_another_process_holds)
{
    struct module_set modules = {0};
    struct process *first = process_create(getpid(), &modules);
    struct process *second = process_create(getpid(), &modules);
    process_survey(first);
    process_survey(second);
    uint64_t code = (uintptr_t)map_jit_code;
    assert_ptr_equal(address_space_find(&first->space, code)->module,
                     address_space_find(&second->space, code)->module);

    uint32_t generation = process_generation(first);
    assert_true(
        address_space_unmap(&first->space, &(struct code_mapping){.start = code, .end = code + 1}));
    process_destroy(second);
    assert_int_not_equal(process_generation(first), generation);
    process_destroy(first);
    module_set_deinit(&modules);
}

TEST(a_mapping_goes_at_its_own_second_miss)
{
    struct module_set modules = {0};
    struct process *process = process_create(getpid(), &modules);
    for (int i = 0; i < 2; i++) {
        map_jit_code(process);
        process_prune(process);
        assert_non_null(address_space_find(&process->space, UNMAPPED));
    }
    process_prune(process);
    assert_null(address_space_find(&process->space, UNMAPPED));
    process_destroy(process);
    module_set_deinit(&modules);
}

TEST(a_full_perf_map_keeps_its_newer_half)
{
    AUTO_FREE char *path = alloc_printf("/tmp/perf-%d.map", getpid());
    FILE *file = fopen(path, "we");
    for (int line = 0; line <= LINES_KEPT; line++)
        fprintf(file, "%x 1 f%d\n", line, line);
    fclose(file);
    struct perf_map map = {0};
    struct symbol older = perf_map_find(&map, getpid(), LINES_KEPT / 2 - 1);
    unlink(path);
    assert_null(older.name);
    struct symbol newer = perf_map_find(&map, getpid(), LINES_KEPT / 2);
    assert_non_null(newer.name);
    assert_string_equal(newer.name, "f131072");
    assert_string_equal(perf_map_find(&map, getpid(), LINES_KEPT).name, "f262144");
    perf_map_deinit(&map);
}

/* In the test's folder, `tmp` leads to /above/scratch. */
static int open_root_with_linked_tmp(void)
{
    int root = open(ring_folder(), O_RDONLY | O_CLOEXEC);
    assert_return_code(fchmod(root, 0755), 0);
    for (const char **folder = (const char *[]){"above", "above/scratch", NULL}; *folder; folder++)
        assert_true(mkdirat(root, *folder, 0) == 0 && fchmodat(root, *folder, 0755, 0) == 0);
    assert_return_code(symlinkat("/above/scratch", root, "tmp"), 0);
    return root;
}

static void remove_linked_tmp(int root)
{
    unlinkat(root, "tmp", 0);
    unlinkat(root, "above/scratch", AT_REMOVEDIR);
    unlinkat(root, "above", AT_REMOVEDIR);
}

/* Returns a child that lives there until `*gate` is closed, or -1 if we may not start one. */
static pid_t start_in(int root, int *gate)
{
    int ends[2];
    assert_return_code(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_t child = fork();
    char byte = 0;
    close(ends[child ? 1 : 0]);
    if (child == 0)
        _exit((geteuid() && unshare(CLONE_NEWUSER) < 0) || fchdir(root) < 0 || chroot(".") < 0 ||
              write(ends[1], &byte, 1) < 0 || read(ends[1], &byte, 1) < 0);
    *gate = ends[0];
    return read(*gate, &byte, 1) == 1 ? child : -1;
}

TEST(a_perf_map_is_found_where_tmp_is_a_link_within_the_job_s_root)
{
    int root = open_root_with_linked_tmp(), gate;
    pid_t child = start_in(root, &gate);
    AUTO_FREE char *path = alloc_printf("above/scratch/perf-%d.map", child);
    AUTO_CLOSE int fd = openat(root, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    dprintf(fd, "10 1 jitted\n");
    struct perf_map map = {0};
    const char *name = perf_map_find(&map, child, 0x10).name;
    bool is_named = name && strcmp(name, "jitted") == 0;
    perf_map_deinit(&map);
    close(gate);
    wait(NULL);
    unlinkat(root, path, 0);
    remove_linked_tmp(root);
    close(root);
    if (child < 0)
        skip();
    assert_true(is_named);
}

static bool stranger_finds_tmp(int root)
{
    struct credentials credentials = {.user = STRANGER, .group = STRANGER};
    AUTO_CLOSE int folder = credentials_follow(&credentials, root, "tmp", NULL, NULL);
    return folder >= 0;
}

/* Root takes the stranger's ids the first time, and goes by the modes the second. */
TEST(a_link_does_not_lead_through_a_closed_folder)
{
    AUTO_CLOSE int root = open_root_with_linked_tmp();
    struct capabilities held = capabilities_get(), fewer = held;
    fewer.effective &= ~CAPABILITY(SETGID);
    for (int i = 0; i < 2; i++) {
        capabilities_set(i ? fewer : held);
        fchmodat(root, "above", 0755, 0);
        assert_true(stranger_finds_tmp(root));
        fchmodat(root, "above", 0700, 0);
        assert_false(stranger_finds_tmp(root));
    }
    capabilities_set(held);
    remove_linked_tmp(root);
}

/* The first is what the kernel shows for a start at 10 s, in a time namespace that is 100 s behind.
 */
static void a_process_older_than_a_time_namespace_s_boot_still_comes_first(void **state)
{
    (void)state;
    static const struct {
        const char *shown;
        int64_t started;
    } cases[] = {{"1844674398370", -9000}, {"500", 500}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *text = alloc_printf(
            "7 (job) S 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %s 0 0 0 0 0 0", cases[i].shown);
        struct task_stat stat;
        assert_true(procfs_parse_stat(text, &stat));
        assert_int_equal(stat.started, cases[i].started);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            stacks_are_doubted_after_the_release_of_a_module_that_another_process_holds),
        cmocka_unit_test(a_mapping_goes_at_its_own_second_miss),
        cmocka_unit_test(a_full_perf_map_keeps_its_newer_half),
        cmocka_unit_test(a_perf_map_is_found_where_tmp_is_a_link_within_the_job_s_root),
        cmocka_unit_test(a_link_does_not_lead_through_a_closed_folder),
        cmocka_unit_test(a_process_older_than_a_time_namespace_s_boot_still_comes_first),
    };
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
