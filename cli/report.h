/* All that goes to standard error: messages, and progress if it is a terminal. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <onefold.h>
#include <stdatomic.h>

/* Prints a message and gives false, as all functions here that return bool do on failure. */
#define complain(...) (say(__VA_ARGS__), false)
[[gnu::format(printf, 1, 2), gnu::cold]] void say(const char *format, ...);
/* Complains with the library's sentence unless the status is OF_OK. */
bool succeeded(of_status status);

/* The start of some text from a file, without its control characters. */
typedef struct {
    char text[48];
} excerpt;
excerpt excerpt_of(const char *begin, const char *end);

/* Names the task in hand, which shows once it has taken a while. Its code counts bytes in
 * `progress`; a total of 0 is unknown. */
void begin_task(const char *verb, const char *subject, size_t total);
extern atomic_size_t progress;
/* For reading through mapped files, which only the kernel can count. */
void begin_computing();
void end_task();

#endif
