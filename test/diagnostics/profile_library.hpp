#pragma once

/// Returns the line on which it has called `work`.
int call_from_library(void (*work)());
