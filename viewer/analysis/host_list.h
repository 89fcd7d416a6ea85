/* Lists of hosts as Slurm writes them: "gpu7,node[01-04,9]", or apart by spaces or newlines. A name
 * without a domain stands for that name in any domain. */
#pragma once

#include <stdbool.h>

bool host_list_is_sound(const char *list);
/* A list that is not sound has only the host that is spelt as all of it. */
bool host_list_has(const char *list, const char *host);
