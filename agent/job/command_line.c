#include "agent/job/command_line.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/text.h"

#include <strings.h>

#define MASK "***"
#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERICS DIGITS CAPITALS SMALL_LETTERS
#define OF_NAMES ALPHANUMERICS "_.-"
#define SPACES " \t\n"
#define QUOTES "'\""
#define RANDOM_RUN_MIN 16 /* letters and digits in a row, which words for people seldom have */
#define PLAIN_NUMBER_MAX 5

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

static bool ends_with(const char *name, const char *ending)
{
    size_t length = strlen(name), wanted = strlen(ending);
    return length >= wanted && strcasecmp(name + length - wanted, ending) == 0;
}

/* As in api-key and apiKey, and not in monkey. */
static bool has_last_word(const char *name, const char *word)
{
    if (!ends_with(name, word))
        return false;
    const char *start = name + strlen(name) - strlen(word);
    return start == name || !is_one_of(start[-1], ALPHANUMERICS) ||
           (is_one_of(*start, CAPITALS) && !is_one_of(start[-1], CAPITALS));
}

/* By its end, so that --max-tokens, --tokenizer and --key-file keep their values. */
static bool names_a_secret(const char *name)
{
    static const char *const endings[] = {"token",      "secret",      "password",      "passwd",
                                          "passphrase", "apikey",      "accesskey",     "secretkey",
                                          "credential", "credentials", "authorization", "cookie"};
    static const char *const words[] = {"key", "pass", "pwd", "auth", "sig", "signature"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (ends_with(name, endings[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (has_last_word(name, words[i]))
            return true;
    return false;
}

static bool announces_a_secret(const char *word)
{
    return (word[0] == '-' && names_a_secret(word)) || strcmp(word, "Bearer") == 0 ||
           strcmp(word, "login") == 0;
}

static bool is_issued_token(const char *word)
{
    static const char *const prefixes[] = {"hf_",    "sk-", "ghp_", "gho_", "ghs_", "github_pat_",
                                           "glpat-", "xox", "AKIA", "ASIA", "AIza", "eyJ"};
    bool has_prefix = false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        has_prefix |= text_starts_with(word, prefixes[i]);
    for (; has_prefix && *word; word++)
        if (strspn(word, ALPHANUMERICS) >= RANDOM_RUN_MIN)
            return true;
    return false;
}

static bool names_a_variable(const char *name)
{
    return is_one_of(name[0], CAPITALS "_") && !name[strspn(name, CAPITALS DIGITS "_")];
}

/* Such as a rank, a port or a list of devices. */
static bool is_small_numbers(const char *value, size_t length)
{
    for (const char *at = value; at < value + length; at++) {
        size_t digits = strspn(at, DIGITS);
        at += digits;
        if (digits > PLAIN_NUMBER_MAX || (at < value + length && *at != ','))
            return false;
    }
    return true;
}

/* Of a value as a shell would read it, quotes and all. */
static size_t shell_word_length(const char *text)
{
    const char *at = text;
    for (char quote = 0; *at && (quote || !is_one_of(*at, SPACES)); at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (quote ? *at == quote : is_one_of(*at, QUOTES))
            quote = quote ? 0 : *at;
    }
    return at - text;
}

/* What lies between "://" and the last "@". A password may well hold a slash. */
static size_t user_length(const char *address)
{
    size_t host = strcspn(address, "/" SPACES);
    const char *at_sign =
        memrchr(address, '@', memchr(address, ':', host) ? strcspn(address, SPACES) : host);
    return at_sign ? at_sign - address : 0;
}

/* What follows a name: so many bytes to keep, and then so many to mask. */
struct sequel {
    size_t kept, masked;
};

/* With `is_whole`, the name begins an argument, all the rest of which is its value. */
static struct sequel sequel_of(const char *name, const char *after, bool is_whole)
{
    if (text_starts_with(after, "://"))
        return (struct sequel){strlen("://"), user_length(after + strlen("://"))};
    const char *sign = after + is_one_of(*after, QUOTES), *value = after + strspn(after, SPACES);
    bool is_assigned = is_one_of(*sign, "=:");
    if (is_assigned)
        value = sign + 1 + (*sign == ':' ? strspn(sign + 1, SPACES) : 0);
    bool is_secret =
        is_assigned ? names_a_secret(name)
                    : value > after && announces_a_secret(name) && !text_starts_with(value, "--");
    if (!is_secret && !(*after == '=' && names_a_variable(name)))
        return (struct sequel){0};
    size_t length = is_whole                                     ? strlen(value)
                    : *sign == ':' && !is_one_of(*value, QUOTES) ? strcspn(value, QUOTES "\n")
                                                                 : shell_word_length(value);
    return (struct sequel){value - after,
                           is_secret || !is_small_numbers(value, length) ? length : 0};
}

static void add_argument(struct buffer *out, const char *argument, bool is_script)
{
    for (const char *at = argument; *at;) {
        size_t length = strspn(at, OF_NAMES);
        if (!length) {
            buffer_add(out, at++, 1);
            continue;
        }
        AUTO_FREE char *name = alloc_copy(at, length);
        struct sequel sequel = sequel_of(name, at + length, at == argument && !is_script);
        buffer_add_string(out, is_issued_token(name) ? MASK : name);
        buffer_add(out, at + length, sequel.kept);
        buffer_add_string(out, sequel.masked ? MASK : "");
        at += length + sequel.kept + sequel.masked;
    }
}

/* As in sh -c and bash -lc. */
static bool announces_a_script(const char *word)
{
    return text_matches_glob(word, "-c", 0) || text_matches_glob(word, "-[a-z]*c", 0);
}

char *command_line_text(struct span arguments)
{
    AUTO_FREE char *all = alloc_copy(arguments.data, arguments.size);
    struct buffer out = {0};
    const char *last = "";
    for (const char *each = all; each < all + arguments.size; each += strlen(each) + 1) {
        buffer_add_string(&out, each == all ? "" : " ");
        if (announces_a_secret(last) && !last[strspn(last, OF_NAMES)] &&
            !text_starts_with(each, "--"))
            buffer_add_string(&out, MASK);
        else
            add_argument(&out, each, announces_a_script(last));
        last = each;
    }
    return buffer_release(&out);
}
