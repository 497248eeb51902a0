/* A child inherits its parent's peak memory, so this small program starts the one to be measured.
   It prints the page faults, the CPU time in microseconds, and that peak in KB. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
    struct rusage usage;
    if (vfork() == 0) {
        execvp(words[1], words + 1);
        _exit(127);
    }
    wait3(NULL, 0, &usage);
    long seconds = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec;
    long micros = seconds * 1000000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    fprintf(stderr, "\n%ld\n%ld\n%ld", usage.ru_minflt, micros, usage.ru_maxrss);
}
