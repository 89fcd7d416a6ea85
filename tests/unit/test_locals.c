/* What --locals hides, and the viewer's log of what it does not. */
#include "tests/unit/support.h"

#include "agent/locals/secrets.h"
#include "viewer/model/locals_log.h"

static void assert_names(const char *names, enum name_secrecy wanted)
{
    AUTO_FREE char *copy = alloc_string(names);
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        if (secrecy_of_name(name) != wanted)
            fail_msg("%s is of kind %d", name, secrecy_of_name(name));
}

TEST(a_secret_s_name_is_known_in_any_case_or_compound)
{
    assert_names("password PassWord db_passwd pwd dbPass pw SECRET client_secret token HF_TOKEN "
                 "accessToken key apikey api_keys ToKeN AWS_ACCESS_KEY_ID credentials creds auth "
                 "Authorization cookie_jar SENTRY_DSN pin pin2 session_id private_pem "
                 "num_secret_tokens refresh_tokens ak oss_sk psk",
                 NAME_IS_SECRET);
    assert_names("num_tokens tokens n_tokens maxTokens tokens_per_step pad_token_id keys key_dim",
                 NAME_COUNTS_TOKENS);
    assert_names("step path shard spin mapping sigma pattern passes lr mask peak", NAME_IS_PLAIN);
}

TEST(a_string_loses_what_may_be_a_secret_and_nothing_else)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"/data/tokens/shard-000017.tar", "/data/tokens/shard-000017.tar"},
        {"tcp://10.0.0.1:29500", "tcp://10.0.0.1:29500"},
        {"meta-llama/Llama-3.1-8B-Instruct", "meta-llama/Llama-3.1-8B-Instruct"},
        {"redis://:swordfish@h/0", "redis://***@h/0"},
        {"https://u:sword/fi@sh@h/a", "https://***@h/a"},
        {"https://h/a?X-Amz-Signature=swordfish", "https://h/a?***"},
        {"https://h/a#swordfish", "https://h/a#***"},
        {"jdbc:sqlserver://h;pwd=swordfish", "jdbc:sqlserver://h;***"},
        {"https://u:sword?fish@h/a", NULL},
        {"https://h/a?user=a@b&sig=swordfish", NULL},
        {"u:swordfish@h/db", NULL},
        {"host=h password=swordfish", NULL},
        {"{\"api_key\": \"swordfish\"}", NULL},
        {"Bearer swordfish", NULL},
        {"0123456789abcdef0123", NULL},
        {"3f2b8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5c", NULL},
        {"qRswordFish7x/T4kLmw+zPd9ue/HvYb2noCaXe1", NULL},
        {"/home/ada/datasets/ImageNet/train/n01440764",
         "/home/ada/datasets/ImageNet/train/n01440764"},
        {"https://hooks.example/T0/B0/aBcDeFgHiJkLmNoPq", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *kept = secrets_remove(cases[i][0]);
        assert_string_equal(kept ? kept : "(hidden)", cases[i][1] ? cases[i][1] : "(hidden)");
    }
}

TEST(at_its_bound_the_log_keeps_each_thread_s_latest_and_counts_the_rest)
{
    static const uint8_t bytes[4096];
    struct locals_log log = {0};
    locals_log_add(&log, 1, (struct locals_note){.time = 5, .frames = {bytes, 10}});
    for (uint64_t time = 10; time < 10010; time++)
        locals_log_add(&log, 2, (struct locals_note){.time = time, .frames = {bytes, 4096}});
    assert_true(log.bytes <= LOCALS_BYTES_MAX);
    assert_int_equal(locals_log_at(&log, 1, UINT64_MAX)->time, 5);
    assert_int_equal(locals_log_at(&log, 2, 10000)->time, 10000);
    assert_null(locals_log_at(&log, 2, 10 + log.dropped - 1));
    assert_int_equal(locals_log_at(&log, 2, 10 + log.dropped)->time, 10 + log.dropped);

    for (uint64_t thread = 3; thread < 10000; thread++)
        locals_log_add(&log, thread,
                       (struct locals_note){.time = 20000 + thread, .frames = {bytes, 4096}});
    assert_true(log.bytes <= LOCALS_BYTES_MAX);
    assert_null(locals_log_at(&log, 3, UINT64_MAX));
    assert_non_null(locals_log_at(&log, 9999, UINT64_MAX));
    locals_log_deinit(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_secret_s_name_is_known_in_any_case_or_compound),
        cmocka_unit_test(a_string_loses_what_may_be_a_secret_and_nothing_else),
        cmocka_unit_test(at_its_bound_the_log_keeps_each_thread_s_latest_and_counts_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
