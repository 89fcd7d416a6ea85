#include "agent/output_name.h"

#include "agent/job/slurm_id.h"
#include "common/buffer.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static void add_host(struct buffer *out)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    for (char *slash; (slash = strchr(host, '/'));)
        *slash = '_';
    buffer_add_string(out, host);
}

static int add_job(struct buffer *out, const char *job, struct error *error)
{
    struct slurm_id id;
    job = job ? job : getenv("SLURM_JOB_ID");
    if (!job || slurm_id_parse(&id, job, error) < 0)
        return error_set(error, "-o has %%j, but SLURM_JOB_ID names no job; run it in a Slurm job, "
                                "or give --slurm-job ID");
    buffer_add_string(out, job);
    return 0;
}

int output_name_expand(char **name, const char *job, bool *has_placeholder, struct error *error)
{
    AUTO_BUFFER struct buffer out = {0};
    *has_placeholder = false;
    for (const char *at = *name; *at; at++) {
        if (*at != '%' || *++at == '%') {
            buffer_add(&out, at, 1);
            continue;
        }
        *has_placeholder = true;
        if (*at == 'h')
            add_host(&out);
        else if (*at != 'j')
            return error_set(error,
                             "-o has the unknown '%%%.1s'; write %%h for the host, %%j for the "
                             "Slurm job or %%%% for a percent sign",
                             at);
        else if (add_job(&out, job, error) < 0)
            return -1;
    }
    free(*name);
    *name = buffer_release(&out);
    return 0;
}
