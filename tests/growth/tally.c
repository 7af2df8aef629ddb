/* Counts what a test program's own code allocates, and what it chooses to tally. Link with --wrap=malloc. */
#include <stdint.h>
#include <stdlib.h>

extern int64_t gb_bytes_allocated, gb_tallied; /* in counted.f90 */

void *__real_malloc(size_t bytes);

void *__wrap_malloc(size_t bytes)
{
    gb_bytes_allocated += (int64_t)bytes;
    return __real_malloc(bytes);
}

void gb_tally(void) { gb_tallied++; }
