/* Given no requests, these calls of Open MPI's write to `ierror` even if it is absent. So they get one of ours. */
#define WITH_IERROR(name, parameters, ...)                \
    void pmpi_##name##_();                                \
    void mpi_##name##_ parameters                         \
    {                                                     \
        int ierror;                                       \
        pmpi_##name##_(__VA_ARGS__, &ierror);             \
    }

typedef void *word;
WITH_IERROR(waitall, (word a, word b, word c), a, b, c)
WITH_IERROR(waitany, (word a, word b, word c, word d), a, b, c, d)
WITH_IERROR(testall, (word a, word b, word c, word d), a, b, c, d)
WITH_IERROR(waitsome, (word a, word b, word c, word d, word e), a, b, c, d, e)
WITH_IERROR(testsome, (word a, word b, word c, word d, word e), a, b, c, d, e)
