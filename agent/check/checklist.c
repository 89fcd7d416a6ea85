#include "agent/check/checklist.h"

#include "common/alloc.h"
#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>

#define COLUMNS 79
#define NAME_WIDTH 17
#define TEXT_COLUMN (2 + 4 + NAME_WIDTH + 1)
#define FIX "fix: "

#define FORMAT_INTO(line, format)                                       \
    do {                                                                \
        va_list arguments;                                              \
        va_start(arguments, format);                                    \
        vsnprintf((line).text, sizeof((line).text), format, arguments); \
        va_end(arguments);                                              \
    } while (0)

/* The output must stand at `indent`. A word that is too long for a line is kept whole. */
static void print_wrapped(const char *text, int indent)
{
    AUTO_FREE char *clean = text_clean(span_of_string(text));
    int column = indent;
    for (char *rest = clean; rest;) {
        const char *word = strsep(&rest, " ");
        int width = text_width(word);
        if (column > indent && column + 1 + width > COLUMNS)
            column = printf("\n%*s", indent, "") - 1;
        else if (column > indent)
            column += printf(" ");
        fputs(word, stdout);
        column += width;
    }
    putchar('\n');
}

void checklist_heading(const char *format, ...)
{
    static bool is_first = true;
    struct error line;
    FORMAT_INTO(line, format);
    if (!is_first)
        putchar('\n');
    is_first = false;
    print_wrapped(line.text, 0);
}

void checklist_row(enum mark mark, const char *name, const char *format, ...)
{
    static const char *const marks[] = {[MARK_NONE] = "", [MARK_YES] = "yes", [MARK_NO] = "NO"};
    struct error line;
    FORMAT_INTO(line, format);
    printf("  %-4s%-*s ", marks[mark], NAME_WIDTH, name);
    print_wrapped(line.text, TEXT_COLUMN);
}

void checklist_fix(const char *fix)
{
    print_wrapped(fix, printf("%*s" FIX, TEXT_COLUMN, ""));
}

void checklist_failure(const char *name, const struct error *error)
{
    const char *end = strstr(error->text, "; ");
    checklist_row(MARK_NO, name, "%.*s", end ? (int)(end - error->text) : -1, error->text);
    if (end)
        checklist_fix(end + strlen("; "));
}

void checklist_example(const char *title, const char *format, ...)
{
    struct error lines;
    FORMAT_INTO(lines, format);
    printf("  %s\n", title);
    for (char *rest = lines.text; rest;) {
        AUTO_FREE char *clean = text_clean(span_of_string(strsep(&rest, "\n")));
        printf("      %s\n", clean);
    }
}
