/* What calls.c needs from a system, and what it offers. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Ends the program. */
void c_test_failed(int line);
/* Runs each function on a thread of its own, and returns once both have returned. */
void c_test_concurrently(void (*one)(void), void (*other)(void));

void c_test_monitors_and_conditions(void);
void c_test_shared_mutexes(void);
void c_test_lack_of_shared_mutexes(void);

#ifdef __cplusplus
}
#endif
