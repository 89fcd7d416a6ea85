#include "common/error.h"

#include "common/alloc.h"
#include "common/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, const char *format, ...)
{
    struct error made; /* the arguments may quote the earlier text */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof(made.text), format, arguments);
    va_end(arguments);
    *error = made;
}

void error_print(const struct error *error)
{
    AUTO_FREE char *text = text_clean(span_of_string(error->text));
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}
