/* Detects that most ranks wait for a few, and what those few do meanwhile. */
#pragma once

#include "viewer/verdict/detector.h"

bool detect_straggler(const struct detector_input *input, struct finding *finding);
