/* The release's number. The packaging reads it from here too. */
#pragma once

#define VERSION "0.2.0"
