/* The small parsers of names, numbers and line tables. The first byte chooses one. */
#include "tests/fuzz/fuzz.h"

#include "common/clock.h"
#include "common/command_name.h"
#include "common/python_lines.h"
#include "common/text.h"
#include "common/text_parse.h"
#include "ring_format.h"
#include "viewer/analysis/host_list.h"
#include "viewer/names/demangle.h"

#include <inttypes.h>

#define SECRET "Zq9"

static bool check_cleaning(struct span bytes, const char *text)
{
    (void)text;
    AUTO_FREE char *clean = text_clean(bytes);
    AUTO_FREE char *again = text_clean(span_of_string(clean));
    require(is_harmless(span_of_string(clean), "") && strcmp(clean, again) == 0);
    int width = (int)(span_uint(bytes, 0, 1) % 24);
    AUTO_BUFFER struct buffer fitted = {0};
    text_add_fitted(&fitted, clean, width);
    require(text_width(buffer_text(&fitted)) == width && is_harmless(buffer_span(&fitted), ""));
    return span_equals(bytes, span_of_string(clean));
}

static bool check_demangling(struct span bytes, const char *text)
{
    (void)bytes;
    AUTO_FREE char *full = demangle_in_full(text);
    AUTO_FREE char *name = demangle_short(text);
    require(strlen(full) < (1 << 20) && strlen(name) < (1 << 20));
    require(!*text || (*full && *name));
    return strcmp(full, text) != 0;
}

/* What is printed of a time within a year can be given back. */
static bool check_time(struct span bytes, const char *text)
{
    (void)bytes;
    struct error error;
    uint64_t ns, again;
    if (text_parse_duration(text, &ns, &error) < 0)
        return false;
    require(ns < 1ull << 62);
    ns %= 365ull * 24 * 3600 * SECOND;
    require(text_parse_duration(text_moment(ns).text, &again, &error) == 0);
    require((ns > again ? ns - again : again - ns) <= 5 * MILLISECOND);
    return true;
}

static bool check_number(struct span bytes, const char *text)
{
    (void)bytes;
    struct error error;
    uint64_t number, size;
    bool is_size = text_parse_size(text, &size, &error) == 0;
    if (text_parse_number(text, 1, UINT32_MAX, &number, &error) < 0)
        return is_size;
    AUTO_FREE char *printed = alloc_printf("%" PRIu64, number);
    require(strcmp(printed, text + strspn(text, "0")) == 0 && is_size && size == number);
    return true;
}

/* A list, a space and a host. */
static bool check_hosts(struct span bytes, const char *text)
{
    (void)bytes;
    AUTO_FREE char *list = alloc_string(text);
    char *host = list;
    strsep(&host, " ");
    bool has_host = host && host_list_has(list, host);
    if (has_host && host_list_is_sound(list) && strcmp(list, host) != 0) {
        AUTO_FREE char *longer = alloc_printf("other[1-2],%s", list);
        require(host_list_is_sound(longer) && host_list_has(longer, host));
    }
    return has_host;
}

/* Whatever arguments come first, nothing after a script is kept. */
static bool check_command(struct span bytes, const char *text)
{
    static const char last[] = "\0a.py\0b.py\0" SECRET;
    AUTO_BUFFER struct buffer arguments = {0};
    buffer_add(&arguments, bytes.data, bytes.size);
    AUTO_FREE char *whole = command_name(buffer_span(&arguments), 0, true);
    AUTO_FREE char *of_line = command_name_of_line(text);
    buffer_add(&arguments, last, sizeof(last) - 1);
    AUTO_FREE char *name = command_name(buffer_span(&arguments), 0, false);
    require(strstr(whole, SECRET) || !strstr(name, SECRET));
    return strchr(name, ' ') || strchr(of_line, ' ');
}

/* A line that a table gives stays the same when more entries follow. */
static bool check_lines(struct span bytes, const char *text)
{
    (void)text;
    struct cursor rest = cursor_over(bytes);
    uint32_t format = cursor_uint(&rest, 1), first = cursor_uint(&rest, 4);
    uint64_t offset = cursor_uint(&rest, 1);
    struct span table = cursor_take(&rest, rest.left);
    uint32_t line = python_line_at(format, table, first, offset);
    uint32_t of_half = python_line_at(format, span_of(table.data, table.size / 2), first, offset);
    require(line <= INT32_MAX && (format == RING_LINES_PYTHON_38 || !of_half || of_half == line));
    return line;
}

static const struct parser {
    bool (*check)(struct span bytes, const char *up_to_nul);
    struct span seeds[6];
} parsers[] = {
    {check_cleaning, {LITERAL("é模🚀 plain")}},
    {check_demangling,
     {LITERAL("_ZN2at4_ops2mm4callERKNS_6TensorES4_.cold"), LITERAL("_ZZ4loopiENKUlfE_clEf@@V1"),
      LITERAL("_Z3runIZ10exp_kerneliEUlfE_EvT_"), LITERAL("_ZN12_GLOBAL__N_11alsB5cxx11IfEEvT_"),
      LITERAL("_ZN4core3fmt5write17h0123456789abcdefE"), LITERAL("_RINvCs1_4core3maxTlRhEEB2_")}},
    {check_time, {LITERAL("1.5ms"), LITERAL("2h"), LITERAL("1:02:03.25")}},
    {check_number, {LITERAL("4096"), LITERAL("1.5MiB")}},
    {check_hosts, {LITERAL("gpu7,node[01-04,9]x[1-2] node03x2.site")}},
    {check_lines,
     {LITERAL("\1d\0\0\0\2\4\1\2\x80\0\x7f"), LITERAL("\3d\0\0\0\4\0\1\4\x7f\0\x49"),
      LITERAL("\2d\0\0\0\6\x81\x12\xe0\4\x09\xf0\x50\6\0\5\x09\xe8\7\xf8")}},
    {check_command,
     {LITERAL("env\0A=b\0python3.12\0-uW\0ignore\0-m\0torch.distributed.run\0--nnodes\0two"),
      LITERAL("bash -eo pipefail run.sh"), LITERAL("accelerate\0launch\0--cpu\0-m\0train")}},
};

static bool run(struct span bytes)
{
    struct cursor input = cursor_over(bytes);
    const struct parser *parser = &parsers[cursor_uint(&input, 1) % COUNT_OF(parsers)];
    struct span rest = cursor_take(&input, input.left);
    AUTO_FREE char *text =
        alloc_copy(rest.data, rest.size ? strnlen((const char *)rest.data, rest.size) : 0);
    return parser->check(rest, text);
}

static void make_seeds(struct seeds *seeds)
{
    for (size_t i = 0; i < COUNT_OF(parsers); i++) {
        for (size_t k = 0; k < COUNT_OF(parsers[i].seeds) && parsers[i].seeds[k].size; k++) {
            struct buffer *input = seeds_add(seeds);
            buffer_add(input, &(uint8_t){i}, 1);
            buffer_add(input, parsers[i].seeds[k].data, parsers[i].seeds[k].size);
        }
    }
}

const struct fuzz_target text_target = {"text", make_seeds, run, .rounds = 5000};
