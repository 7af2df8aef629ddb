/* Fortran has no way to ask for memory ahead of its use. Internal. */
#include <stdint.h>

void gb_prefetch_bytes(const void *base, int64_t offset, int64_t bytes)
{
#ifdef __GNUC__
    for (int64_t i = offset; i < offset + bytes; i += 64)
        __builtin_prefetch((const void *)((uintptr_t)base + i), 0, 2);
#endif
}
