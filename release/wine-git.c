/* A git.exe for Wine that has this machine's own git do the work. Wine can start a Unix program, but
   gives it no pipes and cannot wait for it, so the answer comes back through files. It passes no input. */
#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <stdio.h>
#include <windows.h>

static void pass_on(const char *name, const char *ending, FILE *to) {
    char path[MAX_PATH];
    sprintf(path, "Z:%s.%s", name, ending);
    FILE *from = fopen(path, "rb");
    _setmode(_fileno(to), _O_BINARY);
    for (int byte; (byte = fgetc(from)) != EOF;) fputc(byte, to);
    fclose(from);
    remove(path);
}

int main(int count, char **words) {
    char name[64], path[MAX_PATH];
    sprintf(name, "/tmp/wine-git-%lu-%lu", GetCurrentProcessId(), GetTickCount());
    sprintf(path, "Z:%s", name);
    FILE *file = fopen(path, "wb");
    fputs("/usr/bin/env -i /usr/bin/git", file);
    for (int at = 1; at < count; at++) fprintf(file, " '%s'", words[at]);
    fputs(" </dev/null >$0.out 2>$0.err; echo $? >$0; /bin/mv $0 $0.status\n", file);
    fclose(file);
    _spawnl(_P_NOWAIT, "Z:\\bin\\sh", "sh", name, NULL);
    sprintf(path, "Z:%s.status", name);
    for (int tries = 0; !(file = fopen(path, "rb")); tries++) {
        if (tries == 1000) return 1;
        Sleep(10);
    }
    int status = 1;
    fscanf(file, "%d", &status);
    fclose(file);
    remove(path);
    pass_on(name, "out", stdout);
    pass_on(name, "err", stderr);
    return status;
}
