#include "common/file_type.h"

#include "common/text.h"
#include "recording_format.h"

#include <strings.h>
#include <unistd.h>

#define OPENING_MAX 1024

const struct file_type file_types[FILE_TYPES] = {
    [FILE_FOLDED] = {"folded", ".folded", NULL, "* ([0-9f]*);*;*", false},
    [FILE_SPEEDSCOPE] = {"speedscope", ".speedscope.json", ".speedscope",
                         "{*\"exporter\":\"profview\"*", false},
    [FILE_PPROF] = {"pprof", ".pprof", ".pb.gz", "\x1f\x8b\x08", true},
    [FILE_TRACE] = {"trace", ".trace.json", ".json", "{\"traceEvents\":\\[*", false},
    [FILE_SVG] = {"svg", ".svg", NULL, "<?xml *\n<svg *", false},
    [FILE_RECORDING] = {"prof", ".prof", NULL, RECORDING_MAGIC "*", true},
};

static bool has_extension(const char *name, const char *extension)
{
    return extension && strlen(name) >= strlen(extension) &&
           strcasecmp(name + strlen(name) - strlen(extension), extension) == 0;
}

bool file_type_owns_name(const struct file_type *type, const char *name)
{
    return has_extension(name, type->extension);
}

const struct file_type *file_type_of_name(const char *name)
{
    for (const struct file_type *type = file_types; type < file_types + FILE_TYPES; type++)
        if (has_extension(name, type->extension) || has_extension(name, type->other_extension))
            return type;
    return NULL;
}

const struct file_type *file_type_of_content(int fd)
{
    char opening[OPENING_MAX] = "";
    if (pread(fd, opening, sizeof(opening) - 1, 0) <= 0)
        return NULL;
    char *first_end = strchr(opening, '\n');
    if (first_end)
        *strchrnul(first_end + 1, '\n') = '\0';
    for (const struct file_type *type = file_types; type < file_types + FILE_TYPES; type++)
        if (text_matches_glob(opening, type->opening, 0))
            return type;
    return NULL;
}
