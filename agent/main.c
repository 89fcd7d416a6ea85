/* profagent: samples a running job's stacks into a shared-memory ring. */
#include "agent/options.h"
#include "agent/run.h"

int main(int argc, char **argv)
{
    struct options options;
    struct error error;
    int status = EXIT_DONE;
    if (options_init(&options, argc, argv, &error) < 0) {
        error_print(&error);
        status = EXIT_USAGE;
    } else if (!options.help_was_shown && (status = run_agent(&options, &error)) < 0) {
        error_print(&error);
        status = EXIT_FAILED;
    }
    options_deinit(&options);
    return status;
}
