#include "viewer/names/demangle.h"

#include "common/alloc.h"
#include "common/text.h"

#include <ctype.h>
#include <libiberty/demangle.h>

/* The demangler's own limit refuses names that PyTorch has; ours keeps its recursion safe. */
#define MANGLED_MAX 8192
#define TEMPLATE_ARGUMENTS_KEPT 24
#define ANONYMOUS "(anonymous namespace)::"
#define OPERATOR "operator"

static char *demangle(const char *symbol, int options)
{
    bool is_mangled = text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
    /* `.symtab` may hold a version after the name. */
    char *name = alloc_copy(symbol, strcspn(symbol + !!*symbol, "@") + !!*symbol);
    char *plain = is_mangled && strlen(name) < MANGLED_MAX
                      ? cplus_demangle(name, options | DMGL_AUTO | DMGL_NO_RECURSE_LIMIT)
                      : NULL;
    free(plain ? name : NULL);
    return plain ? plain : name;
}

char *demangle_in_full(const char *symbol)
{
    return demangle(symbol, DMGL_PARAMS | DMGL_ANSI);
}

/* The length of "operator<<", "operator()" and the like at `at`, whose brackets pair with none. */
static size_t operator_length(const char *name, const char *at)
{
    static const char *const signs[] = {"()", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"};
    bool starts_word = at == name || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
    if (!starts_word || !text_starts_with(at, OPERATOR))
        return 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (text_starts_with(at + strlen(OPERATOR), signs[i]))
            return strlen(OPERATOR) + strlen(signs[i]);
    return 0;
}

/* Just after the bracket that closes the one at `at`. */
static const char *end_of_group(const char *name, const char *at)
{
    char open = *at, close = open == '(' ? ')' : '>';
    int depth = 0;
    do {
        size_t skipped = operator_length(name, at);
        depth += (*at == open) - (*at == close);
        at += skipped ? skipped : 1;
    } while (*at && depth);
    return at;
}

static const char *skip_prefix(const char *at, const char *prefix)
{
    return text_starts_with(at, prefix) ? at + strlen(prefix) : at;
}

static char *shorten(const char *name)
{
    struct buffer out = {0};
    for (const char *at = name; *at;) {
        size_t length = operator_length(name, at);
        if (text_starts_with(at, ANONYMOUS)) {
            at += strlen(ANONYMOUS);
        } else if (text_starts_with(at, "[abi:")) {
            at = skip_prefix(strchrnul(at, ']'), "]");
        } else if (*at == '(') { /* of the function around a lambda, or of the lambda */
            at = skip_prefix(end_of_group(name, at), " const");
        } else if (*at == '<' && at != name) {
            length = end_of_group(name, at) - at;
            if (length > TEMPLATE_ARGUMENTS_KEPT)
                buffer_add_string(&out, "<...>");
            else
                buffer_add(&out, at, length);
            at += length;
        } else {
            buffer_add(&out, at, length ? length : 1);
            at += length ? length : 1;
        }
    }
    return buffer_release(&out);
}

/* Drops ".cold", ".isra.0" and the like, which name pieces and copies of the same function. */
static void drop_clone_suffix(char *name)
{
    static const char *const suffixes[] = {".cold", ".isra.", ".part.", ".constprop.", ".lto_priv.", ".llvm.", ".localalias"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *found = strstr(name, suffixes[i]);
        if (found && found != name)
            *found = '\0';
    }
}

char *demangle_short(const char *symbol)
{
    char *name = demangle(symbol, 0);
    if (text_starts_with(symbol, name)) { /* it was not mangled */
        drop_clone_suffix(name);
        return name;
    }
    char *shortened = shorten(name);
    free(name);
    return shortened;
}
