#include "common/python_path.h"

#include "common/text.h"
#include "frameworks/rows.h"
#include "ring_format.h"

#include <limits.h>

/* Whether the first part of `path` is a folder of such a name. */
static bool starts_with_folder(const char *path, const char *pattern)
{
    char name[NAME_MAX + 1] = "";
    size_t length = strcspn(path, "/");
    if (!path[length] || length > NAME_MAX)
        return false;
    memcpy(name, path, length);
    return text_matches_any_glob(name, pattern);
}

/* NULL after the last. */
static const char *next_part(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

/* What follows the innermost folder of installed packages, or NULL. */
static const char *installed_module(const char *path)
{
    const char *module = NULL;
    for (const char *part = path; part; part = next_part(part))
        if (text_starts_with(part, "site-packages/") || text_starts_with(part, "dist-packages/"))
            module = next_part(part);
    return module && starts_with_folder(module, "*.egg") ? next_part(module) : module;
}

static bool is_generated(const char *path)
{
    for (const struct framework_row *row = framework_rows[ROW_GENERATED]; row; row = row->next) {
        const char *digits = row->generated.hash_digits;
        const char *name = digits ? text_basename(path) : path;
        if (!text_starts_with(name, row->generated.prefix))
            continue;
        const char *hash = name + strlen(row->generated.prefix);
        size_t length = row->generated.hash_length;
        if (!digits || (strspn(hash, digits) == length && hash[length] == '.'))
            return true;
    }
    return false;
}

bool python_path_next_candidate(const char *path, struct library_candidate *candidate)
{
    if (installed_module(path))
        return false;
    for (const char *part = path + candidate->end; part; part = next_part(part)) {
        for (const struct framework_row *row = framework_rows[ROW_PACKAGE]; row; row = row->next) {
            if (!starts_with_folder(part, row->package.folder))
                continue;
            size_t start = part - path;
            *candidate = (struct library_candidate){start, start + strcspn(part, "/"),
                                                    row->package.landmark};
            return true;
        }
    }
    return false;
}

static struct python_path within_library(const char *folder)
{
    return starts_with_folder(folder, PYTHON_STANDARD_FOLDER)
               ? (struct python_path){PYTHON_STANDARD, next_part(folder)}
               : (struct python_path){PYTHON_PACKAGE, folder};
}

/* The file is given a module, so that a framework's rules can match it, but stays the user's. */
static struct python_path guess_by_names(const char *path)
{
    struct python_path guess = {PYTHON_USER, ""};
    for (struct library_candidate folder = {0}; python_path_next_candidate(path, &folder);) {
        struct python_path within = within_library(path + folder.start);
        if (within.origin == PYTHON_PACKAGE)
            guess.module = within.module;
        else if (text_matches_glob(path, "*/lib*/" PYTHON_STANDARD_FOLDER, 0))
            return within;
    }
    return guess;
}

struct python_path python_path_split(const char *path, uint32_t library_folder)
{
    if (is_generated(path))
        return (struct python_path){PYTHON_GENERATED, PYTHON_GENERATED_MODULE};
    if (text_starts_with(path, "<frozen "))
        return (struct python_path){PYTHON_STANDARD, path};
    const char *module = installed_module(path);
    if (module)
        return (struct python_path){PYTHON_PACKAGE, module};
    if (library_folder == RING_LIBRARY_NONE)
        return (struct python_path){PYTHON_USER, ""};
    return library_folder >= RING_LIBRARY_AT && library_folder - RING_LIBRARY_AT < strlen(path)
               ? within_library(path + library_folder - RING_LIBRARY_AT)
               : guess_by_names(path);
}
