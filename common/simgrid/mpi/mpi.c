/* The handles of handles.f90, and the few calls that cannot go straight to SMPI. Internal. */
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <simgrid/host.h>
#include <smpi/smpi.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(MPI_SUCCESS == 0 && MPI_COMM_TYPE_SHARED == 1 && MPI_MODE_NOCHECK == 16 && MPI_UNDEFINED == -333 &&
                   MPI_ANY_SOURCE == -555 && MPI_PROC_NULL == -666 && MPI_THREAD_SINGLE == 0 &&
                   MPI_MAX_PROCESSOR_NAME == 100 && MPI_MAX_LIBRARY_VERSION_STRING == 100 &&
                   sizeof(MPI_Status) == 5 * sizeof(int),
               "this SimGrid's constants are not those of handles.f90");

#define HANDLE(type, name) type gb_smpi_##name = MPI_##name

MPI_Comm gb_smpi_COMM_WORLD;
HANDLE(MPI_Errhandler, ERRORS_RETURN);
HANDLE(MPI_Datatype, BYTE);
HANDLE(MPI_Datatype, CHARACTER);
HANDLE(MPI_Datatype, INTEGER8);
HANDLE(MPI_Datatype, DOUBLE_PRECISION);
HANDLE(MPI_Datatype, DOUBLE_COMPLEX);
MPI_Datatype gb_smpi_REAL = MPI_FLOAT, gb_smpi_COMPLEX = MPI_C_FLOAT_COMPLEX;
MPI_Datatype gb_smpi_INTEGER = MPI_INT, gb_smpi_LOGICAL = MPI_INT;
HANDLE(MPI_Op, SUM);
HANDLE(MPI_Op, MIN);
HANDLE(MPI_Op, MAX);
HANDLE(MPI_Op, LOR);
HANDLE(MPI_Op, REPLACE);

/* False in the plain executable, which only answers questions such as --plan. */
int gb_smpi_running(void) { return getenv("GYROBENCH_SIMULATING") != NULL; }

void *gb_smpi_init(void)
{
    if (!gb_smpi_running()) {
        fputs("This program is built for SimGrid. Start it with: gyrobench run NAME --machine k-torus\n", stderr);
        exit(2);
    }
    MPI_Init(NULL, NULL);
    gb_smpi_COMM_WORLD = MPI_COMM_WORLD;
    return MPI_IN_PLACE;
}

/* The first rank to stop ends the process that holds them all, so none may stop before all are done. */
void gb_smpi_finalize(void) { MPI_Barrier(MPI_COMM_WORLD); }

/* SMPI's own MPI_Comm_split_type sends a message for every pair of ranks. */
void gb_smpi_split_by_host(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *part)
{
    static size_t hosts_seen;
    sg_host_t host = sg_host_self();
    (void)type, (void)info;
    if (!sg_host_get_data(host))
        sg_host_set_data(host, (void *)++hosts_seen);
    MPI_Comm_split(comm, (int)(size_t)sg_host_get_data(host), key, part);
}

/* A rank that spins must let time pass. Each pause is a fiftieth of the spin so far, so that it sees a message at most
   that much late. SMPI's own pauses grow with the polls of all ranks together. */
void gb_smpi_poll_failed(void)
{
    const double shortest = 50e-9, now = simgrid_get_clock();
    struct { double began, ended; } *spin = smpi_process_get_user_data();
    if (!spin)
        smpi_process_set_user_data(spin = calloc(1, sizeof *spin));
    if (now > spin->ended)
        spin->began = now;
    sg_actor_sleep_for(shortest + (now - spin->began) / 50);
    spin->ended = simgrid_get_clock();
}

/* SMPI warns of these two, and neither has work to do: there is no profiler, and all ranks share one memory. */
void gb_smpi_pcontrol(int level) { (void)level; }

void gb_smpi_win_sync(MPI_Win window) { (void)window; }
