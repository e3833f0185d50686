#pragma once

// Takes one monitor through each of its states and prints them. False if it was ever in another
// state than expected.
bool show_states();
