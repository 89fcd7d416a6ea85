/* An entry of a cache of yes-or-no answers, kept in a byte. A new entry is zero. */
#pragma once

enum cached_bool {
    CACHED_NOTHING,
    CACHED_FALSE,
    CACHED_TRUE
};
