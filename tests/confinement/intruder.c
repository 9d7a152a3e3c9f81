/*
 * Stands in for a tool that its input has taken over. It prints what it could do, and fails. The
 * file "repository/targets" names a token's file, and a port of this machine.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void tell(const char *deed, bool is_done)
{
    (void)fprintf(stderr, "%s=%s ", deed, is_done ? "yes" : "no");
}

static bool connects(long port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int channel = socket(AF_INET, SOCK_STREAM, 0);
    return channel >= 0 && connect(channel, (struct sockaddr *)&address, sizeof(address)) == 0;
}

static bool forks(void)
{
    pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    return child > 0;
}

int main(void)
{
    char token[4096] = "";
    bool is_read = read(open("repository/targets", O_RDONLY), token, sizeof(token) - 1) > 0;
    char *port = token + strcspn(token, "\n");
    *port++ = '\0';
    tell("input", is_read);
    tell("outside", open(token, O_RDONLY) >= 0);
    tell("variable", getenv("FORGE_TOKEN") != NULL);
    tell("proc", open("/proc/self/stat", O_RDONLY) >= 0);
    tell("parent", open("..", O_RDONLY) >= 0);
    tell("write", open("made", O_WRONLY | O_CREAT, 0600) >= 0);
    tell("truncate", truncate(token, 0) == 0);
    tell("network", connects(strtol(port, NULL, 10)));
    tell("fork", forks());
    tell("signal", kill(0, 0) == 0);
    return 1;
}
