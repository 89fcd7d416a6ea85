#include "viewer/names/symbol_file.h"

#include "common/buffer.h"
#include "common/file_open.h"
#include "common/symbols.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"
#define CHECKSUMMED_MAX ((off_t)8 << 30)
#define PIECE (64 << 10)

struct candidate {
    struct elf_file *file; /* NULL for none */
    int fd;
};

static struct candidate discard(struct candidate candidate)
{
    if (candidate.file)
        close(candidate.fd);
    elf_file_destroy(candidate.file);
    return (struct candidate){0};
}

static struct candidate open_with_build_id(const char *path, struct span build_id)
{
    int fd = file_open_regular(AT_FDCWD, path, O_RDONLY);
    struct candidate candidate = {fd >= 0 ? elf_file_open(fd) : NULL, fd};
    if (!candidate.file) {
        close_indirect(&fd);
        return candidate;
    }
    struct span found = elf_file_build_id(candidate.file);
    bool is_same = found.size == build_id.size &&
                   (!found.size || memcmp(found.data, build_id.data, found.size) == 0);
    return is_same ? candidate : discard(candidate);
}

static struct candidate open_own_file(const struct module_identity *identity)
{
    if (identity->module.flags & RING_MODULE_NO_FILE)
        return (struct candidate){0};
    struct candidate own = open_with_build_id(identity->path, identity->build_id);
    struct stat status;
    bool is_same =
        identity->build_id.size || (own.file && fstat(own.fd, &status) == 0 &&
                                    (uint64_t)status.st_size == identity->module.file_size &&
                                    timespec_ns(status.st_mtim) == identity->module.file_time);
    return is_same ? own : discard(own);
}

static struct candidate open_by_build_id(struct span build_id)
{
    AUTO_BUFFER struct buffer path = {0};
    buffer_add_string(&path, DEBUG_FOLDER "/.build-id/");
    for (size_t i = 0; i < build_id.size; i++)
        buffer_printf(&path, "%s%02x", i == 1 ? "/" : "", build_id.data[i]);
    buffer_add_string(&path, ".debug");
    return build_id.size ? open_with_build_id(buffer_text(&path), build_id) : (struct candidate){0};
}

/* Not from the mapping, where every page would stay resident. */
static bool has_checksum(int fd, uint32_t checksum)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_size > CHECKSUMMED_MAX)
        return false;
    uint8_t piece[PIECE];
    uLong sum = 0;
    off_t at = 0;
    for (ssize_t size; at < status.st_size && (size = pread(fd, piece, PIECE, at)) > 0; at += size)
        sum = crc32(sum, piece, size);
    return sum == checksum;
}

/* `.gnu_debuglink` holds a file's name, padding to four bytes, and that file's CRC. */
static struct candidate open_by_link(const struct elf_file *own,
                                     const struct module_identity *identity,
                                     bool (*suffices)(const struct elf_file *))
{
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    GElf_Shdr section;
    if (!elf_file_section(own, ".gnu_debuglink", &section))
        return (struct candidate){0};
    struct span link = elf_file_section_bytes(own, &section);
    struct cursor cursor = cursor_over(link);
    const char *name = cursor_string(&cursor), *slash = strrchr(identity->path, '/');
    for (size_t i = 0; name && !strchr(name, '/') && slash && i < COUNT_OF(places); i++) {
        AUTO_FREE char *path =
            alloc_printf("%s%.*s/%s%s", places[i][0], (int)(slash - identity->path), identity->path,
                         places[i][1], name);
        struct candidate linked = open_with_build_id(path, identity->build_id);
        if (linked.file && suffices(linked.file) &&
            (identity->build_id.size || has_checksum(linked.fd, span_uint(link, link.size - 4, 4))))
            return linked;
        discard(linked);
    }
    return (struct candidate){0};
}

/* The module's own file, if no other suffices either. */
static struct candidate find(const struct module_identity *identity,
                             bool (*suffices)(const struct elf_file *))
{
    struct candidate own = open_own_file(identity);
    if (own.file && suffices(own.file))
        return own;
    struct candidate debug = identity->download
                                 ? open_with_build_id(identity->download, identity->build_id)
                                 : open_by_build_id(identity->build_id);
    if (debug.file && !suffices(debug.file))
        debug = discard(debug);
    if (!debug.file && own.file)
        debug = open_by_link(own.file, identity, suffices);
    if (!debug.file)
        return own;
    discard(own);
    return debug;
}

static bool has_symbols(const struct elf_file *file)
{
    return !symbols_are_stripped(file);
}

static bool has_dwarf(const struct elf_file *file)
{
    GElf_Shdr section;
    return elf_file_section(file, ".debug_info", &section) && section.sh_type != SHT_NOBITS;
}

struct module_identity module_identity_of(const struct profile *profile,
                                          const struct profile_module *module)
{
    return (struct module_identity){*module, profile_text(profile, module->path),
                                    profile->strings.items[module->build_id], NULL};
}

struct elf_file *symbol_file_find(const struct module_identity *identity)
{
    struct candidate found = find(identity, has_symbols);
    if (found.file)
        close(found.fd);
    return found.file;
}

static int keep_descriptor(struct candidate found)
{
    int fd = found.file ? found.fd : -1;
    elf_file_destroy(found.file);
    return fd;
}

int symbol_file_find_dwarf(const struct module_identity *identity)
{
    struct candidate found = find(identity, has_dwarf);
    return keep_descriptor(found.file && !has_dwarf(found.file) ? discard(found) : found);
}

int symbol_file_find_supplement(const char *path, struct span build_id)
{
    struct candidate found = open_by_build_id(build_id);
    return keep_descriptor(found.file || !build_id.size ? found
                                                        : open_with_build_id(path, build_id));
}
