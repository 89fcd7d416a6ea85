#include "agent/source/kernel_version.h"

#include <stdlib.h>
#include <string.h>

#define VERSION(major, minor, patch) ((major)*1000000L + (minor)*1000L + (patch))

static long parse_version(const char *text)
{
    long parts[3] = {0};
    for (int i = 0; i < 3; i++) {
        char *end;
        parts[i] = (int)strtol(text, &end, 10);
        if (*end != '.')
            break;
        text = end + 1;
    }
    return VERSION(parts[0], parts[1], parts[2]);
}

static long true_version(const char *release, const char *version)
{
    /* Debian's release always says patch level 0; the true one follows its name in the version. */
    const char *debian = strstr(version, "Debian ");
    long running = parse_version(release);
    long stated = debian ? parse_version(debian + strlen("Debian ")) : 0;
    if (stated / 1000 == running / 1000)
        running = stated;
    return running;
}

bool kernel_can_freeze_on_user_reads(const char *release, const char *version)
{
    long running = true_version(release, version);
    return (running >= VERSION(5, 19, 0) && running < VERSION(6, 1, 36)) ||
           (running >= VERSION(6, 2, 0) && running < VERSION(6, 3, 10));
}

bool kernel_kills_on_return_probes(const char *release, const char *version)
{
    long running = true_version(release, version);
    return (running >= VERSION(6, 11, 0) && running < VERSION(6, 12, 14)) ||
           (running >= VERSION(6, 13, 0) && running < VERSION(6, 13, 3));
}
