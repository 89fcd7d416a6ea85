#include "agent/check/job_check.h"

#include "agent/check/checklist.h"
#include "agent/job/members.h"
#include "agent/job/target.h"
#include "agent/probe/cuda_calls.h"
#include "agent/process/process.h"

#include <stdio.h>

#define DESCENDANTS_SHOWN 8

struct contents {
    char *python, *driver; /* NULL for none */
    bool has_python_frames;
    char name[TASK_NAME_SIZE];
};

static struct contents survey(pid_t pid, struct module_set *modules)
{
    struct process *process = process_create(pid, modules);
    process_survey(process);
    process_settle_python(process);
    struct contents found = {.python = interpreter_describe(&process->interpreter),
                             .has_python_frames = process->interpreter.runtime.is_supported};
    const char *title = process->described.name; /* which may go on with arguments */
    snprintf(found.name, sizeof(found.name), "%.*s", (int)strcspn(title, " "), title);
    array_each (mapping, &process->space.mappings)
        if (!found.driver && path_is_cuda_driver(mapping->module->described.path))
            found.driver = alloc_string(mapping->module->described.path);
    process_destroy(process);
    return found;
}

static void print_named(pid_t pid, struct module_set *modules)
{
    struct contents found = survey(pid, modules);
    struct error lack;
    checklist_row(MARK_YES, "readable", "%s", found.name);
    if (target_check_files(procfs_live_thread(pid), pid, &lack) < 0)
        checklist_failure("private files", &lack);
    if (found.python)
        checklist_row(found.has_python_frames ? MARK_YES : MARK_NO, "Python", "%s", found.python);
    else
        checklist_row(MARK_NONE, "Python", "none: it gets native stacks");
    checklist_row(found.driver ? MARK_YES : MARK_NONE, "CUDA", "%s",
                  found.driver ? found.driver : "no driver is loaded");
    free(found.python);
    free(found.driver);
}

static void print_descendant(pid_t pid, struct module_set *modules)
{
    AUTO_FREE char *title = alloc_printf("child %d", pid);
    struct error error;
    if (target_check(pid, &error) < 0) {
        checklist_failure(title, &error);
        return;
    }
    struct contents found = survey(pid, modules);
    checklist_row(MARK_YES, title, "%s: %s%s", found.name, found.python ? found.python : "native",
                  found.driver ? ", CUDA" : "");
    free(found.python);
    free(found.driver);
}

static void print_descendants(pid_t pid, struct module_set *modules)
{
    AUTO_ARRAY struct members members = members_of_machine();
    AUTO_ARRAY ARRAY(pid_t) family = {0};
    array_push(&family, pid);
    for (size_t i = 0; i < family.count; i++) {
        array_each (member, &members.found) {
            if (member->parent == family.items[i]) {
                array_push(&family, member->tid);
                member->parent = 0; /* a reused number could close a circle */
            }
        }
        if (i && i <= DESCENDANTS_SHOWN)
            print_descendant(family.items[i], modules);
    }
    if (family.count > 1 + DESCENDANTS_SHOWN)
        checklist_row(MARK_NONE, "", "and %zu more", family.count - 1 - DESCENDANTS_SHOWN);
}

bool job_check(pid_t pid, bool follows_children)
{
    struct error error;
    checklist_heading("Process %d", pid);
    if (target_check(pid, &error) < 0) {
        checklist_failure("readable", &error);
        return false;
    }
    struct module_set modules = {0};
    print_named(pid, &modules);
    if (follows_children)
        print_descendants(pid, &modules);
    module_set_deinit(&modules);
    return true;
}
