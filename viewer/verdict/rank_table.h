/* The trainers side by side: who waits for whom, and what each does that the others do not. A rank
 * is late if the median rank waits for others much longer than it does, so at most half can be. */
#pragma once

#include "viewer/verdict/training.h"

#define DIFFERS_FROM 0.10 /* of a rank's time */

/* On a GPU, a rank waits for the others wherever it next waits for its own device. */
#define WAITS_FOR_OTHERS ((struct criteria){.any_marks = MARK_COLLECTIVE | MARK_GPU_WAIT})

struct rank_row {
    const struct trainer *trainer;
    bool is_peer;              /* of the other trainers, in one distributed job */
    bool is_late;              /* the others wait for it */
    double waiting, launching; /* shares, of its own time */
    /* The function in which it most exceeds the others' mean, waits for them apart; or zero. */
    uint32_t frame, function;
    double own_share, others_share;
};

struct rank_table {
    ARRAY(struct rank_row) rows; /* as the trainers */
    const struct rank_row *late; /* of the late ones, the one that waits least; or NULL */
    double others_waiting;       /* the median of the rest */
};

/* The caller deinits the rows. */
struct rank_table ranks_compare(const struct training *training);
