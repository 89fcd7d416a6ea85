/* Asks for a file's name, and exports what is shown. Start with zeros, and deinit its path. */
#pragma once

#include "viewer/export/export.h"

struct export_dialog {
    enum {
        EXPORT_CLOSED,
        EXPORT_ASKING,
        EXPORT_CONFIRMING, /* that a file may be replaced */
        EXPORT_WAITING,    /* for the names that are being read */
    } state;
    struct buffer path;
    size_t format; /* the index of the file type that Tab last chose */
    const struct feed *feed;
};

void export_dialog_open(struct export_dialog *dialog, const struct analysis *analysis);

/* What there is to tell the user goes to `notice`. */
void export_dialog_press(struct export_dialog *dialog, int key, struct buffer *notice);
/* Writes the file, if it was waiting and now can. Returns whether it has tried. */
bool export_dialog_proceed(struct export_dialog *dialog, struct analysis *analysis,
                           struct buffer *notice);
