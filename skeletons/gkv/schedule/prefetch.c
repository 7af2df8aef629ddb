/* Fortran has no way to ask for memory ahead of its use. */
#include <stdint.h>

void gb_gkv_prefetch(const char *first, int64_t bytes)
{
#ifdef __GNUC__
    for (int64_t i = 0; i < bytes; i += 64)
        __builtin_prefetch(first + i, 0, 2);
#endif
}
