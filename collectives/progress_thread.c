/* A thread outside OpenMP's team that calls a function for as long as that reports work. Internal; bound in
   progress.f90. One mutex keeps it and its owner from being in MPI at the same time. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    pthread_t thread;
    pthread_mutex_t turn;
    pthread_cond_t woken;
    atomic_int owner_waits;
    int stopping;
    long nap_nanoseconds;
    int (*advance)(void *);
    void *context;
} assistant;

static void *serve(void *argument)
{
    assistant *self = argument;
    struct timespec nap = {0, self->nap_nanoseconds};

    pthread_mutex_lock(&self->turn);
    while (!self->stopping) {
        if (!self->advance(self->context)) {
            pthread_cond_wait(&self->woken, &self->turn);
            continue;
        }
        pthread_mutex_unlock(&self->turn);
        if (nap.tv_nsec > 0)
            nanosleep(&nap, NULL);
        /* A mutex is not fair: a spinning thread would take it again before the owner woke. */
        while (atomic_load(&self->owner_waits))
            sched_yield();
        pthread_mutex_lock(&self->turn);
    }
    pthread_mutex_unlock(&self->turn);
    return NULL;
}

static int pin(pthread_attr_t *attributes, int count, const int *cpus)
{
#ifdef __GLIBC__
    cpu_set_t *set = CPU_ALLOC(cpus[count - 1] + 1);
    size_t size = CPU_ALLOC_SIZE(cpus[count - 1] + 1);
    if (!set)
        return ENOMEM;
    CPU_ZERO_S(size, set);
    for (int i = 0; i < count; i++)
        CPU_SET_S(cpus[i], size, set);
    int cause = pthread_attr_setaffinity_np(attributes, size, set);
    CPU_FREE(set);
    return cause;
#else
    (void)attributes, (void)count, (void)cpus;
    return ENOSYS;
#endif
}

/* `cpus` rise. With none, the thread runs where its owner may. Returns NULL if it cannot start there. */
void *gb_assistant_start(int (*advance)(void *), void *context, int count, const int *cpus, int nap_microseconds)
{
    assistant *self = calloc(1, sizeof *self);
    pthread_attr_t attributes;
    if (!self)
        return NULL;
    self->advance = advance;
    self->context = context;
    self->nap_nanoseconds = 1000L * nap_microseconds;
    pthread_mutex_init(&self->turn, NULL);
    pthread_cond_init(&self->woken, NULL);
    pthread_attr_init(&attributes);
    int failed = (count > 0 && pin(&attributes, count, cpus)) ||
                 pthread_create(&self->thread, &attributes, serve, self);
    pthread_attr_destroy(&attributes);
    if (!failed)
        return self;
    free(self);
    return NULL;
}

void gb_assistant_pause(assistant *self)
{
    atomic_store(&self->owner_waits, 1);
    pthread_mutex_lock(&self->turn);
    atomic_store(&self->owner_waits, 0);
}

void gb_assistant_resume(assistant *self, int has_work)
{
    pthread_mutex_unlock(&self->turn);
    if (has_work)
        pthread_cond_signal(&self->woken);
}

void gb_assistant_stop(assistant *self)
{
    gb_assistant_pause(self);
    self->stopping = 1;
    gb_assistant_resume(self, 1);
    pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->woken);
    pthread_mutex_destroy(&self->turn);
    free(self);
}
