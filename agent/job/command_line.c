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
    return (word[0] == '-' && names_a_secret(word)) || strcmp(word, "Bearer") == 0;
}

/* The key is the first word after `login` that can be no option, nor the value of one. */
enum login {
    LOGIN_NONE,
    LOGIN_AWAITS_KEY,
    LOGIN_AFTER_OPTION, /* the next word is its value, or the key */
};

/* Takes the next word, and returns whether that may hold the key. */
static bool login_hides(enum login *login, const char *word, size_t length)
{
    if (*login == LOGIN_NONE)
        return false;
    if (word[0] == '-')
        *login = memchr(word, '=', length) ? LOGIN_AWAITS_KEY : LOGIN_AFTER_OPTION;
    else
        *login = *login == LOGIN_AFTER_OPTION ? LOGIN_AWAITS_KEY : LOGIN_NONE;
    return !text_starts_with(word, "--");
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

/* Of a string within a string, as \"a b\" is; zero if `text` is none. */
static size_t inner_string_length(const char *text)
{
    size_t escapes = strspn(text, "\\");
    if (!escapes || !is_one_of(text[escapes], QUOTES))
        return 0;
    for (const char *at = text + escapes + 1; *at; at++) {
        size_t run = strspn(at, "\\");
        if (run == escapes && at[run] == text[escapes])
            return at + run + 1 - text;
        at += run ? run - 1 : 0;
    }
    return strlen(text);
}

static size_t value_length(const char *value, char sign)
{
    size_t inner = inner_string_length(value);
    if (sign == ':' && !is_one_of(*value, QUOTES))
        return inner ? inner : strcspn(value, QUOTES "\n");
    return inner + shell_word_length(value + inner);
}

/* What lies between "://" and the last "@". A password may well hold a slash. */
static size_t user_length(const char *address)
{
    size_t host = strcspn(address, "/" SPACES);
    const char *at_sign =
        memrchr(address, '@', memchr(address, ':', host) ? strcspn(address, SPACES) : host);
    return at_sign ? at_sign - address : 0;
}

/* To a shell, `A= b` gives A nothing. In code, `a = b` and `a= "b"` do. */
static const char *assigned_value(const char *sign)
{
    bool is_spaced = is_one_of(sign[-1], SPACES);
    const char *next = sign + (is_spaced ? strspn(sign, "=:") : 1);
    const char *word = next + strspn(next, SPACES);
    return *sign == ':' || is_spaced || is_one_of(*word, "\\" QUOTES) ? word : next;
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
    bool is_secret = names_a_secret(name);
    /* In code and data, a secret's name may be a string or an index, and spaces may follow it. */
    const char *sign = after + (is_secret ? strspn(after, "\\]" QUOTES) : 0);
    sign += is_secret ? strspn(sign, " \t") : 0;
    const char *value = after + strspn(after, SPACES);
    if (is_one_of(*sign, "=:"))
        value = assigned_value(sign);
    else
        is_secret = value > after && announces_a_secret(name) && !text_starts_with(value, "--");
    if (!is_secret && !(*after == '=' && names_a_variable(name)))
        return (struct sequel){0};
    size_t length = is_whole ? strlen(value) : value_length(value, *sign);
    return (struct sequel){value - after,
                           is_secret || !is_small_numbers(value, length) ? length : 0};
}

/* Adds the name at `at` and its value, if that is to be masked. Returns where they end. */
static const char *add_name(struct buffer *out, const char *at, bool is_whole)
{
    size_t length = strspn(at, OF_NAMES);
    AUTO_FREE char *name = alloc_copy(at, length);
    struct sequel sequel = sequel_of(name, at + length, is_whole);
    buffer_add_string(out, is_issued_token(name) ? MASK : name);
    buffer_add(out, at + length, sequel.kept);
    buffer_add_string(out, sequel.masked ? MASK : "");
    return at + length + sequel.kept + sequel.masked;
}

static bool is_login(const char *at)
{
    return text_starts_with(at, "login") && is_one_of(at[strlen("login")], SPACES);
}

static void add_argument(struct buffer *out, const char *argument, bool is_script)
{
    enum login login = LOGIN_NONE;
    for (const char *at = argument; *at;) {
        login = is_one_of(*at, ";&|") ? LOGIN_NONE : login;
        bool begins_word = login != LOGIN_NONE && is_one_of(at[-1], SPACES) &&
                           !is_one_of(*at, SPACES) && !text_starts_with(at, "\\\n");
        if (begins_word && login_hides(&login, at, shell_word_length(at))) {
            buffer_add_string(out, MASK);
            at += shell_word_length(at);
        } else if (is_one_of(*at, OF_NAMES)) {
            login = is_login(at) ? LOGIN_AWAITS_KEY : login;
            at = add_name(out, at, at == argument && !is_script);
        } else {
            buffer_add(out, at++, 1);
        }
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
    enum login login = LOGIN_NONE;
    for (const char *each = all; each < all + arguments.size; each += strlen(each) + 1) {
        buffer_add_string(&out, each == all ? "" : " ");
        bool is_announced = announces_a_secret(last) && !last[strspn(last, OF_NAMES)] &&
                            !text_starts_with(each, "--");
        if (login_hides(&login, each, strlen(each)) || is_announced)
            buffer_add_string(&out, MASK);
        else
            add_argument(&out, each, announces_a_script(last));
        login = strcmp(each, "login") == 0 ? LOGIN_AWAITS_KEY : login;
        last = each;
    }
    return buffer_release(&out);
}
