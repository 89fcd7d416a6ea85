/* Decides which of a loop's counters counts its steps, from what looking at them has shown. A name
 * is only a hint: with too little evidence there is no choice, and so no steps are told. */
#pragma once

#include "agent/steps/counter_search.h"

struct counter_choice {
    struct step_counter *counter; /* or NULL */
    uint64_t stride;              /* how far it rises in a step */
    bool is_provisional;          /* it stands for several, of which none has risen */
};

enum counter_evidence {
    EVIDENCE_NOT_TRAINING, /* the user's ints may count anything */
    EVIDENCE_EXPECTED,     /* the thread can be seen in its optimizer */
    EVIDENCE_OVERDUE,      /* it can, but no more is waited for */
    EVIDENCE_IMPOSSIBLE,   /* a step is one call of compiled code */
};

struct counter_choice counter_choose(struct found_counters *counters,
                                     enum counter_evidence evidence);
