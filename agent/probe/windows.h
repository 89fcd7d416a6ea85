/* Moves functions between steady and windowed links, and puts the latter on and off. */
#pragma once

#include "agent/probe/subjects.h"

/* `tallies` tell which processes call the windowed functions; the others keep steady links. */
void windows_assign(struct subjects *subjects, const bool *is_windowed,
                    const struct tally_list *tallies);

/* Attaches the windowed functions, and starts counting their calls. */
void windows_open(struct subjects *subjects);
/* Stops counting new calls. */
void windows_end(struct subjects *subjects);
/* Then detaches where the last calls have returned, or waiting for them costs too much; with
 * `gives_up`, everywhere. Returns whether all are detached. */
bool windows_close(struct subjects *subjects, bool gives_up);
