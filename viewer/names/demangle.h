/* Native names as people read them. The caller frees the results, which may hold any bytes. */
#pragma once

/* With parameters and all template arguments. A name that is not mangled comes back as it is. */
char *demangle_in_full(const char *symbol);

/* Without return type, parameters or the compiler's suffixes, and with long template arguments
 * written <...> or <lambda in FUNCTION>. */
char *demangle_short(const char *symbol);
