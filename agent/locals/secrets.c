#include "agent/locals/secrets.h"

#include "common/alloc.h"
#include "common/text.h"

#include <ctype.h>

#define RANDOM_FROM 16 /* letters and digits in a row */
#define ALWAYS_RANDOM_FROM 24
#define BASE64_FROM 32

/* These are matched with "_words_like_these_", so short ones must be whole words. */
#define SECRET_WORDS                                                                             \
    "*passw*|*passphrase*|*passcode*|*pass_*|*pwd*|*_pw_*|*_pin_*|*secret*|*cred*|*auth*|"       \
    "*cookie*|*dsn*|*bearer*|*jwt*|*otp_*|*salt*|*private*|*signature*|*_sig_*|*_sas_*|*_pat_*|" \
    "*session*|*webhook*|*conn*_str*|*_cert*|*_pem_*|*licen[cs]e*|*_ak_*|*_sk_*|*_psk_*"
#define ACCESS_WORDS "*api*|*access*|*refresh*|*_hf_*|*_aws_*|*wandb*|*ssh*|*crypt*|*sign*"
#define AMBIGUOUS_WORDS "*token*|*key*"
#define COUNTING_WORDS                                                                        \
    "*tokens_*|*keys_*|*_num_*|*_n_*|*_max_*|*_min_*|*_total_*|*_count_*|*_len_*|*_length_*|" \
    "*_size_*|*_dim_*|*_idx_*|*_index_*|*_ids_*|*_token_id_"

/* "apiKey2" gives "_api_key_2_", and so does "API_KEY2". */
static char *words_of(const char *name)
{
    struct buffer words = {0};
    buffer_add_string(&words, "_");
    for (unsigned char last = '_'; *name; last = *name++) {
        unsigned char letter = *name;
        if ((islower(last) && isupper(letter)) ||
            (isalnum(last) && isalnum(letter) && !isdigit(last) != !isdigit(letter)))
            buffer_add_string(&words, "_");
        buffer_add(&words, &(char){(char)(isalnum(letter) ? tolower(letter) : '_')}, 1);
    }
    buffer_add_string(&words, "_");
    return buffer_release(&words);
}

enum name_secrecy secrecy_of_name(const char *name)
{
    AUTO_FREE char *words = words_of(name);
    /* Odd capitals, as in "PassWord", must not split a word that would have matched. */
    AUTO_FREE char *lower = alloc_string(name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (text_matches_any_glob(words, SECRET_WORDS) || text_matches_any_glob(lower, SECRET_WORDS))
        return NAME_IS_SECRET;
    if (!text_matches_any_glob(lower, AMBIGUOUS_WORDS))
        return NAME_IS_PLAIN;
    return text_matches_any_glob(words, AMBIGUOUS_WORDS) &&
                   text_matches_any_glob(words, COUNTING_WORDS) &&
                   !text_matches_any_glob(words, ACCESS_WORDS)
               ? NAME_COUNTS_TOKENS
               : NAME_IS_SECRET;
}

/* As keys are made: a long run of letters with digits among them, or with capitals all over. */
static bool looks_random(const char *text)
{
    size_t length = 0, digits = 0, humps = 0;
    for (unsigned char last = 0; *text; last = *text++) {
        unsigned char letter = *text;
        if (!isalnum(letter)) {
            length = digits = humps = 0;
            continue;
        }
        length++;
        digits += isdigit(letter) != 0;
        humps += islower(last) && isupper(letter);
        if (length >= ALWAYS_RANDOM_FROM || (length >= RANDOM_FROM && (digits || humps > 3)))
            return true;
    }
    return false;
}

/* The slashes in such a key can cut it into runs that are too short to look random. */
static bool looks_like_base64(const char *text)
{
    size_t length = 0, humps = 0;
    for (unsigned char last = 0; text[length]; last = text[length++]) {
        unsigned char letter = text[length];
        if (!isalnum(letter) && !strchr("+/=", letter))
            return false;
        humps += islower(last) && isupper(letter);
    }
    return length >= BASE64_FROM && humps > (*text == '/' ? 3 : 1);
}

/* Some services give out keys of this shape. */
static bool is_uuid(const char *text)
{
    return text_matches_any_glob(text, "????????[-]????[-]????[-]????[-]????????????");
}

/* As in "password=x", "--token x" or "Authorization: x"; but not in "/data/tokens/a.bin". */
static bool labels_a_secret(const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "=: \t\n/");
        AUTO_FREE char *label = alloc_printf("%.*s", (int)length, text);
        text += length;
        if (*text && *text++ != '/' && secrecy_of_name(label) != NAME_IS_PLAIN)
            return true;
    }
    return false;
}

char *secrets_remove(const char *text)
{
    const char *scheme_end = strstr(text, "://"), *at_sign = strrchr(text, '@');
    const char *colon = strchr(text, ':');
    AUTO_BUFFER struct buffer kept = {0};
    if (!scheme_end) {
        if (at_sign && colon && colon < at_sign) /* user:password@host */
            return NULL;
        buffer_add_string(&kept, text);
    } else {
        const char *rest = scheme_end + strlen("://"), *query = rest + strcspn(rest, "?#;");
        /* Then either the password or the query has the other's sign in it. */
        if (at_sign && (at_sign < rest || at_sign > query))
            return NULL;
        buffer_printf(&kept, "%.*s%s", (int)(rest - text), text, at_sign ? "***" : "");
        rest = at_sign ? at_sign : rest;
        buffer_printf(&kept, "%.*s%.1s%s", (int)(query - rest), rest, query, *query ? "***" : "");
    }
    const char *result = buffer_text(&kept);
    return looks_random(result) || looks_like_base64(result) || is_uuid(result) ||
                   labels_a_secret(result)
               ? NULL
               : alloc_string(result);
}
