/* MPI_Iallreduce with the messages of the pinned MPI_Allreduce, SMPI's "rdb". SMPI's own sends one for every pair of
   ranks, and no setting changes that. A helper actor takes the steps while the rank goes on. Internal. */
#include <simgrid/actor.h>
#include <simgrid/host.h>
#include <simgrid/semaphore.h>
#include <smpi/smpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { TAG = 32767, NOBODY = -1, MOST_STEPS = 32 };

typedef struct {
    MPI_Request messages[2];
    int count;
    bool combines; /* what arrived with the result */
} step;

typedef struct {
    step steps[MOST_STEPS];
    int step_count, count;
    void *result, *arrived;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Comm comm;
    MPI_Request request;
    sg_sem_t turn;
} reduction;

/* A message belongs to the actor that makes it, so the rank makes them all and the helper only starts them. */
static step *add_step(reduction *self, const void *outgoing, int to, void *incoming, int from)
{
    step *added = &self->steps[self->step_count++];
    if (from != NOBODY)
        MPI_Recv_init(incoming, self->count, self->type, from, TAG, self->comm, &added->messages[added->count++]);
    if (to != NOBODY)
        MPI_Send_init(outgoing, self->count, self->type, to, TAG, self->comm, &added->messages[added->count++]);
    return added;
}

/* Ranks beyond a power of two first pair off. */
static void plan_steps(reduction *self)
{
    int rank, size, doubling = 1;
    MPI_Comm_rank(self->comm, &rank);
    MPI_Comm_size(self->comm, &size);
    while (doubling <= size / 2)
        doubling *= 2;
    const int pairs = size - doubling, place = rank < 2 * pairs ? rank / 2 : rank - pairs;

    if (rank < 2 * pairs && rank % 2 == 0) {
        add_step(self, self->result, rank + 1, NULL, NOBODY);
        add_step(self, NULL, NOBODY, self->result, rank + 1);
        return;
    }
    if (rank < 2 * pairs)
        add_step(self, NULL, NOBODY, self->arrived, rank - 1)->combines = true;
    for (int bit = 1; bit < doubling; bit *= 2) {
        const int other = place ^ bit, peer = other < pairs ? 2 * other + 1 : other + pairs;
        add_step(self, self->result, peer, self->arrived, peer)->combines = true;
    }
    if (rank < 2 * pairs)
        add_step(self, self->result, rank - 1, NULL, NOBODY);
}

static void take_steps(int argc, char **argv)
{
    reduction *self = sg_actor_self_get_data();
    (void)argc, (void)argv;
    SMPI_thread_create();
    sg_sem_acquire(self->turn);
    for (step *now = self->steps; now < self->steps + self->step_count; now++) {
        MPI_Startall(now->count, now->messages);
        MPI_Waitall(now->count, now->messages, MPI_STATUSES_IGNORE);
        for (int i = 0; i < now->count; i++)
            MPI_Request_free(&now->messages[i]);
        if (now->combines)
            MPI_Reduce_local(self->arrived, self->result, self->count, self->type, self->op);
    }
    sg_sem_release(self->turn);
    MPI_Grequest_complete(self->request);
    free(self->arrived);
    free(self);
}

/* A rank's reductions run one after another, as blocking ones would, so one tag serves them all. */
static sg_sem_t turn_of_rank(void)
{
    static sg_sem_t *turns;
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!turns && !(turns = calloc(size, sizeof *turns)))
        abort();
    if (!turns[rank])
        turns[rank] = sg_sem_init(1);
    return turns[rank];
}

static int no_status(void *state, MPI_Status *status) { return (void)state, (void)status, MPI_SUCCESS; }
static int nothing_to_free(void *state) { return (void)state, MPI_SUCCESS; }
static int cannot_cancel(void *state, int complete) { return (void)state, (void)complete, MPI_SUCCESS; }

/* For commutative operations on contiguous types. */
void gb_smpi_iallreduce(const void *terms, void *result, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                        MPI_Request *request)
{
    int bytes;
    MPI_Type_size(type, &bytes);
    reduction *self = malloc(sizeof *self);
    void *arrived = malloc((size_t)count * bytes + 1);
    if (!self || !arrived)
        abort();
    *self = (reduction){
        .count = count, .result = result, .arrived = arrived, .type = type, .op = op, .comm = comm, .turn = turn_of_rank()};
    if (terms != MPI_IN_PLACE)
        memmove(result, terms, (size_t)count * bytes);
    plan_steps(self);
    MPI_Grequest_start(no_status, nothing_to_free, cannot_cancel, NULL, request);
    self->request = *request;

    sg_actor_t helper = sg_actor_init("reduction", sg_host_self());
    sg_actor_set_data(helper, self);
    sg_actor_start(helper, take_steps, 0, NULL);
}
