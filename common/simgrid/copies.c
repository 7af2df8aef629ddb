/* Stand-ins, as in stand_ins.c, for the transposes' copy kernels. Internal. */
#include <stdbool.h>

bool gb_memory_is_folded(void);
void __real___gb_copy_MOD_pack_parcel(void *contents, void *source, void *buffer);
void __real___gb_copy_MOD_unpack_parcel(void *contents, void *buffer, void *target, void *stream);
void __real___gb_copy_MOD_copy_patches(void *boxes, void *source, void *target, void *stream);

/* Copies take no simulated time, and within folded memory they have no effect. */
void __wrap___gb_copy_MOD_pack_parcel(void *contents, void *source, void *buffer)
{
    if (!gb_memory_is_folded())
        __real___gb_copy_MOD_pack_parcel(contents, source, buffer);
}

void __wrap___gb_copy_MOD_unpack_parcel(void *contents, void *buffer, void *target, void *stream)
{
    if (!gb_memory_is_folded())
        __real___gb_copy_MOD_unpack_parcel(contents, buffer, target, stream);
}

void __wrap___gb_copy_MOD_copy_patches(void *boxes, void *source, void *target, void *stream)
{
    if (!gb_memory_is_folded())
        __real___gb_copy_MOD_copy_patches(boxes, source, target, stream);
}
