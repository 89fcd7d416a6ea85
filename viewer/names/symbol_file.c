#include "viewer/names/symbol_file.h"

#include "common/buffer.h"
#include "common/clock.h"
#include "common/file_map.h"
#include "common/symbols.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

static struct elf_file *open_with_build_id(const char *path, struct span build_id,
                                           struct stat *status)
{
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, O_RDONLY);
    struct elf_file *file = fd >= 0 && fstat(fd, status) == 0 ? elf_file_open(fd) : NULL;
    if (!file)
        return NULL;
    struct span found = elf_file_build_id(file);
    if (found.size == build_id.size &&
        (!found.size || memcmp(found.data, build_id.data, found.size) == 0))
        return file;
    elf_file_destroy(file);
    return NULL;
}

static struct elf_file *open_own_file(const char *path, struct span build_id,
                                      const struct profile_module *module)
{
    struct stat status;
    struct elf_file *file =
        module->flags & RING_MODULE_NO_FILE ? NULL : open_with_build_id(path, build_id, &status);
    if (!file || build_id.size ||
        ((uint64_t)status.st_size == module->file_size &&
         timespec_ns(status.st_mtim) == module->file_time))
        return file;
    elf_file_destroy(file);
    return NULL;
}

static struct elf_file *open_by_build_id(struct span build_id)
{
    AUTO_BUFFER struct buffer path = {0};
    buffer_add_string(&path, DEBUG_FOLDER "/.build-id/");
    for (size_t i = 0; i < build_id.size; i++)
        buffer_printf(&path, "%s%02x", i == 1 ? "/" : "", build_id.data[i]);
    buffer_add_string(&path, ".debug");
    struct stat status;
    return build_id.size ? open_with_build_id(buffer_text(&path), build_id, &status) : NULL;
}

static bool has_checksum(const struct elf_file *file, uint32_t checksum)
{
    size_t size;
    const char *bytes = elf_rawfile(elf_file_handle(file), &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

/* `.gnu_debuglink` holds a file's name, padding to four bytes, and that file's CRC. */
static struct elf_file *open_by_link(const struct elf_file *own, const char *own_path,
                                     struct span build_id)
{
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    GElf_Shdr section;
    if (!elf_file_section(own, ".gnu_debuglink", &section))
        return NULL;
    struct span link = elf_file_section_bytes(own, &section);
    struct cursor cursor = cursor_over(link);
    const char *name = cursor_string(&cursor), *slash = strrchr(own_path, '/');
    for (size_t i = 0; name && slash && i < COUNT_OF(places); i++) {
        AUTO_FREE char *path = alloc_printf("%s%.*s/%s%s", places[i][0], (int)(slash - own_path),
                                            own_path, places[i][1], name);
        struct stat status;
        struct elf_file *file = open_with_build_id(path, build_id, &status);
        if (file && !symbols_are_stripped(file) &&
            (build_id.size || has_checksum(file, span_uint(link, link.size - 4, 4))))
            return file;
        elf_file_destroy(file);
    }
    return NULL;
}

struct elf_file *symbol_file_open(const struct profile *profile,
                                  const struct profile_module *module)
{
    const char *path = profile_text(profile, module->path);
    struct span build_id = profile->strings.items[module->build_id];
    struct elf_file *own = open_own_file(path, build_id, module);
    if (own && !symbols_are_stripped(own))
        return own;
    struct elf_file *debug = open_by_build_id(build_id);
    if (!debug && own)
        debug = open_by_link(own, path, build_id);
    bool use_debug = debug && !symbols_are_stripped(debug);
    elf_file_destroy(use_debug ? own : debug);
    return use_debug ? debug : own;
}
