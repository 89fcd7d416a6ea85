/* What is masked in a command line, and what is left for people to read. */
#include "tests/unit/support.h"

#include "agent/job/command_line.h"

/* A bar divides arguments. */
static void assert_shown_as(const char *arguments, const char *expected)
{
    AUTO_FREE char *bytes = alloc_string(arguments);
    for (char *bar = bytes; (bar = strchr(bar, '|'));)
        *bar++ = '\0';
    AUTO_FREE char *text =
        command_line_text((struct span){(const uint8_t *)bytes, strlen(arguments)});
    assert_string_equal(text, expected);
}

TEST(secrets_are_masked)
{
    static const char *const cases[][2] = {
        {"train|--token=abc|--lr=3", "train --token=*** --lr=3"},
        {"train|--api-key|a b|--lr|3", "train --api-key *** --lr 3"},
        {"train|--db.Password=a b|wandb.apiKey=c", "train --db.Password=*** wandb.apiKey=***"},
        {"env|ANY=a b|PIN=1234567|KEY=1|python", "env ANY=*** PIN=*** KEY=*** python"},
        {"docker|-e|ANY=a|--env=ANY=b", "docker -e ANY=*** --env=ANY=***"},
        {"--db=pg://me:a/b@c@host/x", "--db=pg://***@host/x"},
        {"git|https://abc@host/a@v1", "git https://***@host/a@v1"},
        {"https://host/x?v=1&sig=abc", "https://host/x?v=1&sig=***"},
        {"sh|-ec|A='a b' run --secret \"c \\\" d\" -v", "sh -ec A=*** run --secret *** -v"},
        {"curl|-H|Authorization: Basic abc|-v", "curl -H Authorization: *** -v"},
        {"sh|-c|curl -H 'Cookie: a b' -v", "sh -c curl -H 'Cookie: ***' -v"},
        {"--with|{\"api_key\": \"a b\", \"lr\": 3}", "--with {\"api_key\": *** \"lr\": 3}"},
        {"renamed worker --token abc --lr 3", "renamed worker --token *** --lr 3"},
        {"wandb|login|abc", "wandb login ***"},
        {"wandb|login|--relogin|abc", "wandb login --relogin ***"},
        {"wandb|login|--host=http://h|abc|next", "wandb login --host=http://h *** next"},
        {"wandb|login|--host|http://h|abc", "wandb login --host *** ***"},
        {"sh|-c|wandb login abc && a b", "sh -c wandb login *** && a b"},
        {"sh|-c|wandb login --relogin abc && a b", "sh -c wandb login --relogin *** && a b"},
        {"sh|-c|wandb login --host=h \\\n 'a b' c", "sh -c wandb login --host=h \\\n *** c"},
        {"sh|-c|a \"{\\\"password\\\": \\\"b c\\\", \\\"lr\\\": 3}\"",
         "sh -c a \"{\\\"password\\\": ***, \\\"lr\\\": 3}\""},
        {"python|-c|api_key = \"a b\" # c", "python -c api_key = *** # c"},
        {"python|-c|env['HF_TOKEN'] = 'a' # c", "python -c env['HF_TOKEN'] = *** # c"},
        {"--with|{\"token\" : \"a\" }", "--with {\"token\" : *** }"},
        {"sh|-c|TOKEN= train", "sh -c TOKEN= train"},
        {"run|hf_0123456789abcdefgh|x=sk-a-0123456789abcdefgh", "run *** x=***"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_shown_as(cases[i][0], cases[i][1]);
}

TEST(what_is_no_secret_stays)
{
    static const char *const cases[] = {
        "python -u train.py --max-tokens 5 --tokenizer=gpt2 --key-file a.pem --monkey x",
        "train --use-auth-token --lr 3e-4 SOLVER.MAX_ITER=9000000 model=hf_bert_base_uncased",
        "env RANK=3 CUDA_VISIBLE_DEVICES=0,1 MASTER_PORT=29500 EMPTY= torchrun",
        "--data s3://bucket/a@b --init tcp://127.0.0.1:29500 me@host  --token",
        "slurmstepd: [12.0]",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *divided = alloc_string(cases[i]);
        for (char *space = divided; (space = strchr(space, ' '));)
            *space = '|';
        assert_shown_as(divided, cases[i]);
        assert_shown_as(cases[i], cases[i]);
    }
}

TEST(no_neighbour_lets_the_value_of_a_secret_option_through)
{
    static const char *const pieces[] = {"A", "key", "=", ":", "://", "@",  "'",  "\"",
                                         " ", "\\",  "-", "1", ",",   "-c", "\0", "login"};
    uint64_t seed = 0;
    for (int round = 0; round < 20000; round++) {
        AUTO_BUFFER struct buffer line = {0};
        for (uint64_t count = next_random(&seed) % 12; count--;) {
            const char *piece = pieces[next_random(&seed) % COUNT_OF(pieces)];
            buffer_add(&line, piece, *piece ? strlen(piece) : 1);
        }
        buffer_add(&line, "\0--token\0hush", sizeof("\0--token\0hush") - 1);
        AUTO_FREE char *text = command_line_text(buffer_span(&line));
        assert_null(strstr(text, "hush"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_masked),
        cmocka_unit_test(what_is_no_secret_stays),
        cmocka_unit_test(no_neighbour_lets_the_value_of_a_secret_option_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
