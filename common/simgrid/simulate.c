/* gyrobench-simulate, in place of smpirun: that one splits arguments at blanks and file names at commas, and exits
   with status 0 after a deadlock. docs/simulation.md explains the settings. */
#include <errno.h>
#include <fcntl.h>
#include <smpi/smpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <simgrid/version.h> /* does not stand alone */

static const char usage[] =
    "Usage: gyrobench-simulate RANKS PLATFORM HOSTFILE [--fold] [--cfg=KEY:VALUE]... PROGRAM [options]\n";

/* A setting that comes later on the command line wins. */
static char *const settings[] = {
    "--log=root.thres:warning",
    "--cfg=smpi/privatization:no", /* the programs keep no state outside their stacks */
    "--cfg=smpi/simulate-computation:no",
    "--cfg=smpi/shared-malloc:global",
    "--cfg=surf/precision:1e-9",
    "--cfg=network/model:CM02",
    "--cfg=network/crosstraffic:0",
    "--cfg=smpi/wtime:0",
    "--cfg=smpi/test:0", /* mpi.c charges for polling */
    "--cfg=smpi/alltoall:basic_linear",
    "--cfg=smpi/allreduce:rdb",
    "--cfg=smpi/allgather:bruck",
    "--cfg=smpi/barrier:ompi_recursivedoubling",
    "--cfg=smpi/bcast:binomial_tree",
};

static char *joined(const char *first, const char *second)
{
    char *text = malloc(strlen(first) + strlen(second) + 1);
    if (!text)
        abort();
    return strcat(strcpy(text, first), second);
}

static int readable(const char *path)
{
    int file = open(path, O_RDONLY);
    if (file < 0) {
        fprintf(stderr, "gyrobench-simulate: cannot read '%s': %s\n", path, strerror(errno));
        exit(2);
    }
    return file;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        int major, minor, patch;
        sg_version_get(&major, &minor, &patch);
        printf("SimGrid %d.%d\n", major, minor);
        return 0;
    }
    char *words[argc + sizeof settings / sizeof *settings + 8];
    int count = 1, next = 4;
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        words[count++] = settings[i];
    for (; next < argc && argv[next][0] == '-'; next++) {
        if (strcmp(argv[next], "--fold") == 0)
            setenv("GYROBENCH_FOLDED", "1", 1);
        else
            words[count++] = argv[next];
    }
    if (next >= argc || atoi(argv[1]) < 1) {
        fputs(usage, stderr);
        return 2;
    }

    /* SimGrid loads the twin that make links beside each program. */
    char *program = words[0] = joined(argv[next++], ".so"), hostfile[64];
    readable(program);
    readable(argv[2]);
    sprintf(hostfile, "--cfg=smpi/hostfile:/dev/fd/%d", readable(argv[3]));
    words[count++] = hostfile;
    words[count++] = joined("--cfg=smpi/np:", argv[1]);
    words[count++] = argv[2];
    while (next < argc)
        words[count++] = argv[next++];
    words[count] = NULL;

    setenv("GYROBENCH_SIMULATING", "1", 1);
    smpi_main(program, count, words);
    fputs("gyrobench-simulate: the simulation ended before the program did: its ranks are in a deadlock\n", stderr);
    return 3;
}
