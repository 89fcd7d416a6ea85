#include "agent/os/capabilities.h"

#include "common/alloc.h"
#include "common/buffer.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct known {
    uint64_t bit;
    const char *name;
} known[] = {
    {CAPABILITY(BPF), "BPF"},
    {CAPABILITY(PERFMON), "PERFMON"},
    {CAPABILITY(SYS_PTRACE), "SYS_PTRACE"},
    {CAPABILITY(DAC_READ_SEARCH), "DAC_READ_SEARCH"},
    {CAPABILITY(CHECKPOINT_RESTORE), "CHECKPOINT_RESTORE"},
    {CAPABILITY(SYSLOG), "SYSLOG"},
    {CAPABILITY(IPC_LOCK), "IPC_LOCK"},
    {CAPABILITY(SYS_ADMIN), "SYS_ADMIN"},
};

static const struct style {
    const char *prefix, *between, *before_last;
} styles[] = {
    [CAPABILITIES_IN_PROSE] = {"CAP_", ", ", " and "},
    [CAPABILITIES_FOR_SETCAP] = {"CAP_", ",", ","},
    [CAPABILITIES_FOR_DOCKER] = {"--cap-add ", " ", " "},
    [CAPABILITIES_FOR_KUBERNETES] = {"", ", ", ", "},
};

struct capabilities capabilities_get(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2] = {0};
    syscall(SYS_capget, &header, halves);
    return (struct capabilities){
        .effective = halves[0].effective | (uint64_t)halves[1].effective << 32,
        .permitted = halves[0].permitted | (uint64_t)halves[1].permitted << 32,
        .inheritable = halves[0].inheritable | (uint64_t)halves[1].inheritable << 32,
    };
}

bool capabilities_set(struct capabilities sets)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = (struct __user_cap_data_struct){.effective = sets.effective >> 32 * i,
                                                    .permitted = sets.permitted >> 32 * i,
                                                    .inheritable = sets.inheritable >> 32 * i};
    return syscall(SYS_capset, &header, halves) == 0;
}

uint64_t capabilities_bound(void)
{
    uint64_t set = 0;
    for (unsigned long number = 0; number < 64; number++)
        set |= (uint64_t)(prctl(PR_CAPBSET_READ, number) == 1) << number;
    return set;
}

uint64_t capabilities_of_use(void)
{
    uint64_t set = 0;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        set |= known[i].bit;
    return set;
}

struct capability_list capabilities_list(uint64_t set, enum capability_style style)
{
    set &= capabilities_of_use();
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (!(set & known[i].bit))
            continue;
        set &= ~known[i].bit;
        if (text.size)
            buffer_add_string(&text, set ? styles[style].between : styles[style].before_last);
        buffer_printf(&text, "%s%s", styles[style].prefix, known[i].name);
    }
    struct capability_list list;
    snprintf(list.text, sizeof(list.text), "%s", buffer_text(&text));
    for (char *letter = list.text; style == CAPABILITIES_FOR_SETCAP && *letter; letter++)
        *letter = (char)tolower(*letter);
    return list;
}
