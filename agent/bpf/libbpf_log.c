#include "agent/bpf/libbpf_log.h"

#include "agent/host/explain_error.h"
#include "agent/host/privileges.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/reader_access.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define SUFFIX ".log"

static struct buffer said; /* libbpf gives its callback no context */

__attribute__((format(printf, 2, 0))) static int on_message(enum libbpf_print_level level,
                                                            const char *format, va_list arguments)
{
    char *text;
    if (level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0)
        return 0;
    buffer_add_string(&said, text);
    if (getenv("PROF_DEBUG"))
        fputs(text, stderr);
    free(text);
    return 0;
}

void libbpf_log_start(void)
{
    buffer_truncate(&said, 0);
    libbpf_set_print(on_message);
}

/* A new file with a name that nobody could foresee: never a link's target, and private. */
static char *save(void)
{
    const char *folder = secure_getenv("TMPDIR");
    char *path = alloc_printf("%s/profagent-XXXXXX" SUFFIX, folder && *folder ? folder : "/tmp");
    AUTO_CLOSE int fd = mkostemps(path, strlen(SUFFIX), O_CLOEXEC);
    if (fd >= 0 && write(fd, said.data, said.size) == (ssize_t)said.size) {
        reader_access_give(fd);
        return path;
    }
    if (fd >= 0)
        unlink(path);
    free(path);
    return NULL;
}

int libbpf_log_explain(int code, struct error *error)
{
    if (explain_bpf_error(code, error) == 0) {
        privileges_suspend();
        AUTO_FREE char *path = save();
        privileges_resume();
        error_format(error,
                     "the kernel rejected a program (%s); they need Linux 5.15 or later, and %s%s",
                     strerror(code), path ? "the log is in " : "PROF_DEBUG=1 shows the log",
                     path ? path : "");
    }
    buffer_deinit(&said);
    return -1;
}
