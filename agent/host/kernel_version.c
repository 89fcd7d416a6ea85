#include "agent/host/kernel_version.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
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

/* The latest version in `text` that is of the same series as `running`, or else `running`. */
static long latest_of_series(long running, const char *text)
{
    for (text += strcspn(text, DIGITS); *text; text += strcspn(text, DIGITS)) {
        long stated = parse_version(text);
        if (stated / 1000 == running / 1000 && stated > running)
            running = stated;
        text += strspn(text, DIGITS ".");
    }
    return running;
}

/* Debian's and Ubuntu's releases always say patch level 0. Debian states the true one in the
 * version, and Ubuntu in the signature. */
static long true_version(const char *release, const char *version, const char *signature)
{
    long running = parse_version(release);
    return running % 1000 ? running
                          : latest_of_series(latest_of_series(running, version), signature);
}

bool kernel_can_freeze_on_user_reads(const char *release, const char *version,
                                     const char *signature)
{
    long running = true_version(release, version, signature);
    return (running >= VERSION(5, 19, 0) && running < VERSION(6, 1, 36)) ||
           (running >= VERSION(6, 2, 0) && running < VERSION(6, 3, 10));
}
