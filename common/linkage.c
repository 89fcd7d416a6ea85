#include "common/linkage.h"

#include <link.h>
#include <stddef.h>

/* The first object is the program. */
static int find_loader(struct dl_phdr_info *object, size_t size, void *is_found)
{
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        *(bool *)is_found |= object->dlpi_phdr[i].p_type == PT_INTERP;
    return 1;
}

bool linkage_is_static(void)
{
    bool has_loader = false;
    dl_iterate_phdr(find_loader, &has_loader);
    return !has_loader;
}

void *linkage_refuse_library(const char *name, int flags)
{
    (void)name, (void)flags;
    return NULL;
}
