/* What is kept of a command line. In the tables, | divides the arguments. */
#include "tests/unit/support.h"

#include "common/command_name.h"

static void assert_name(const char *arguments, bool keeps_arguments, const char *wanted)
{
    AUTO_FREE char *bytes = alloc_string(arguments);
    for (char *bar = bytes; (bar = strchr(bar, '|'));)
        *bar++ = '\0';
    AUTO_FREE char *name =
        command_name((struct span){(const uint8_t *)bytes, strlen(arguments)}, 0, keeps_arguments);
    assert_string_equal(name, wanted);
}

TEST(the_script_or_module_is_kept_and_no_value_is_taken_for_it)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"./train|KEY", "./train"},
        {"python|train.py|KEY|other.py", "python train.py"},
        {"/env/bin/python3.13t|train.py|KEY", "/env/bin/python3.13t train.py"},
        {"/opt/job KEY /usr/bin/python3|train.py", "/opt/job"},
        {"python|train.py --wandb KEY", "python train.py"},
        {"python|https://u:KEY@h/train.py", "python https:"},
        {"env|A=1|python train.py KEY", "python"},
        {"torchrun|train.py KEY a.py", "torchrun train.py"},
        {"ray::Trainer.fit KEY", "ray::Trainer.fit"},
        {"worker:redis://u:KEY@h", "worker:"},
        {"/opt/job:redis://u:KEY@h/python|KEY", "/opt/job:"},
        {"python|-u|-W|KEY|-XKEY|-BX|KEY.py|--|train|KEY", "python train"},
        {"python|-um|pkg.train|KEY", "python -m pkg.train"},
        {"python|-mtrain|-m|KEY", "python -m train"},
        {"python|-c|KEY|KEY.py", "python"},
        {"python|-ucKEY|KEY.py", "python"},
        {"python|-|KEY.py", "python"},
        {"python|-Z|KEY|train.py", "python"},
        {"python|--new-option|KEY.py|train.py", "python"},
        {"python|-W", "python"},
        {"python||KEY", "python"},
        {"python-trainer|KEY", "python-trainer"},
        {"bash|-eo|pipefail|run.sh|KEY", "bash run.sh"},
        {"bash|-lc|KEY", "bash"},
        {"bash|-m|run.sh|KEY", "bash run.sh"},
        {"sh|-s|KEY", "sh"},
        {"env|A=KEY|B=K EY|python|train.py|KEY", "python train.py"},
        {"/usr/bin/env|-u|KEY|python|train.py", "/usr/bin/env"},
        {"env|-S|python train.py KEY", "env"},
        {"env|A=KEY", "env"},
        {"A=KEY|python", "A"},
        {"/opt/job?key=KEY/x", "/opt/job?key"},
        {"torchrun|--rdzv-id|KEY|--nnodes=2|train.py|KEY", "torchrun train.py"},
        {"torchrun|--standalone|train.py|KEY.py", "torchrun train.py"},
        {"torchrun|--rdzv-conf|KEY.py|train.py", "torchrun"},
        {"torchrun|--new-flag|train.py|KEY.py", "torchrun"},
        {"torchrun|--no-python|train|KEY.py", "torchrun"},
        {"torchrun|train|KEY.py", "torchrun"},
        {"torchrun|--nnodes|2|-m|pkg.train|KEY", "torchrun -m pkg.train"},
        {"torchrun|-m|--rdzv-id|KEY|pkg.train", "torchrun"},
        {"python|/env/bin/torchrun|--role|KEY|train.py", "python /env/bin/torchrun train.py"},
        {"python|-m|torch.distributed.run|train.py|KEY",
         "python -m torch.distributed.run train.py"},
        {"accelerate|launch|--config_file|KEY|--multi_gpu|train.py|KEY", "accelerate train.py"},
        {"accelerate|config|KEY.py", "accelerate"},
        {"deepspeed|--num_gpus|8|train.py|--deepspeed|KEY", "deepspeed train.py"},
        {"python train.py --wandb KEY|||", "python train.py"},
        {"python KEY", "python"},
        {"python -W K EY train.py", "python"},
        {"trainer: KEY|KEY", "trainer:"},
        {"trainer --home KEY/python|KEY", "trainer"},
        {"worker:key=KEY/x", "worker:"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_name(cases[i][0], false, cases[i][1]);
}

TEST(everything_is_kept_when_asked)
{
    assert_name("python|-c|a b||--token|KEY||", true, "python -c a b  --token KEY");
}

TEST(a_joined_line_loses_its_arguments_too)
{
    static const char *const cases[][2] = {
        {"python -u train.py --wandb KEY", "python train.py"},
        {"python /env/bin/torchrun --nnodes 2 train.py KEY", "python /env/bin/torchrun train.py"},
        {"python -m pkg.train KEY", "python -m pkg.train"},
        {"python -X a -m KEY train.py", "python"},
        {"env A=K EY python train.py", "env"},
        {"sh -c curl -u name:KEY", "sh"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name = command_name_of_line(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_script_or_module_is_kept_and_no_value_is_taken_for_it),
        cmocka_unit_test(everything_is_kept_when_asked),
        cmocka_unit_test(a_joined_line_loses_its_arguments_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
