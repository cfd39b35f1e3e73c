/* The hook's client for the usual call: a payload that arrives at once, and a running service that answers it.
 *
 *     hookledger-client INTERPRETER ARGUMENT... HOST HOME PYTHON
 *
 * The arguments are the command of the Python client, client.py, which describes the wire format. At anything unusual
 * this program becomes that command, with the whole payload on its stdin and three more arguments: the call's id, the
 * time at which the call began, and the connection if the service has the request and has not begun to answer. So
 * starting the service, retries and the deadline exist only there. This program exits 0, as a hook must.
 */

#define _DEFAULT_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
    ONE_WAIT_MS = 350,   /* For the host or the service, which beats every 250 ms. */
    ALL_WAITS_MS = 2500, /* It leaves the Python client time to start before the deadline. */
    WRITE_SECONDS = 2,   /* For a host that does not read a long output. */
    HOOK_SECONDS = 5,    /* The timeout of the installed entries. */
    MOST_ARGUMENTS = 16,
};

struct buffer {
    char *bytes;
    size_t used, size;
};

/* A call that does not fit is handed over. Pages that are not touched cost nothing. */
static char payload_bytes[4 << 20], head_bytes[256 << 10], answer_bytes[256 << 10];
static struct buffer payload = {payload_bytes, 0, sizeof payload_bytes};
static struct buffer head = {head_bytes, 0, sizeof head_bytes};
static struct buffer answer = {answer_bytes, 0, sizeof answer_bytes - 1}; /* It always ends in a NUL. */

extern char **environ;
static long long started;
static char call_id[17], cwd[4096];
static bool payload_is_whole;
static int service = -1;

static long long milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Waits briefly until a descriptor can be read (POLLIN) or written (POLLOUT). */
static bool is_ready(int descriptor, short event) {
    struct pollfd wanted = {descriptor, event, 0};
    return milliseconds() - started < ALL_WAITS_MS && poll(&wanted, 1, ONE_WAIT_MS) == 1;
}

/* Adds to a buffer what a descriptor has next. Returns the bytes added: 0 at the end, and -1 if it cannot. */
static ssize_t read_more(int descriptor, struct buffer *into) {
    if (into->used == into->size || !is_ready(descriptor, POLLIN)) return -1;
    ssize_t count = read(descriptor, into->bytes + into->used, into->size - into->used);
    if (count > 0) into->used += (size_t)count;
    return count;
}

/* Writes until all is written or a write fails. Returns the bytes written. */
static size_t write_some(int descriptor, const char *bytes, size_t size) {
    size_t written = 0;
    ssize_t count;
    while (written < size && (count = write(descriptor, bytes + written, size - written)) > 0) written += (size_t)count;
    return written;
}

static bool read_payload(void) {
    ssize_t count;
    while ((count = read_more(STDIN_FILENO, &payload)) > 0) continue;
    return payload_is_whole = count == 0;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Whether the service reads a NAME=VALUE. client.py has the same list. */
static bool is_passed_on(const char *variable) {
    static const char *starts[] = {"HOME=",       "PATH=",       "TMPDIR=",        "DRIFT_CATALOG=",
                                   "CODEX_HOME=", "HOOKLEDGER_", "VERCEL_PLUGIN_", "CLAUDE_CONFIG_DIR="};
    static const char *endings[] = {"_PROJECT_DIR=", "_PLUGIN_ROOT="};
    const char *equals = strchr(variable, '=');
    if (!equals) return false;
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (starts_with(variable, starts[i])) return true;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        size_t length = strlen(endings[i]);
        if ((size_t)(equals + 1 - variable) >= length && starts_with(equals + 1 - length, endings[i])) return true;
    }
    return false;
}

static bool add_to_head(const char *field) {
    size_t size = strlen(field) + 1;
    if (size > head.size - head.used) return false;
    memcpy(head.bytes + head.used, field, size);
    head.used += size;
    return true;
}

static bool build_head(const char *host, const char *python) {
    if (!(add_to_head(host) && add_to_head(call_id) && add_to_head(cwd) && add_to_head(python))) return false;
    for (char **variable = environ; *variable; variable++)
        if (is_passed_on(*variable) && !add_to_head(*variable)) return false;
    head.used--; /* The NULs stand only between the fields. */
    return true;
}

/* Connects from within the home, since a socket's path can have only about 100 bytes. */
static bool connect_to_service(const char *home) {
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "service.sock"};
    if (chdir(home) != 0) return false;
    service = socket(AF_UNIX, SOCK_STREAM, 0);
    bool connected = service > STDERR_FILENO && fcntl(service, F_SETFL, O_NONBLOCK) == 0 &&
                     connect(service, (struct sockaddr *)&address, sizeof address) == 0;
    return chdir(cwd) == 0 && connected;
}

static bool send_all(const char *bytes, size_t size) {
    size_t sent = write_some(service, bytes, size), more = 1;
    while (sent < size && more && is_ready(service, POLLOUT)) {
        more = write_some(service, bytes + sent, size - sent);
        sent += more;
    }
    return sent == size;
}

static bool send_request(void) {
    char sizes[48];
    snprintf(sizes, sizeof sizes, "%zu %zu\n", head.used, payload.used);
    return send_all(sizes, strlen(sizes)) && send_all(head.bytes, head.used) && send_all(payload.bytes, payload.used);
}

/* Waits through the beats for "=SIZE\n" and the output. Returns the output, which ends the answer, or NULL. */
static const char *receive_output(void) {
    while (read_more(service, &answer) > 0) {
        char *mark = answer.bytes + strspn(answer.bytes, "."), *end = strchr(mark, '\n');
        if (*mark == '=' && end && strtoul(mark + 1, NULL, 10) == (size_t)(answer.bytes + answer.used - (end + 1)))
            return end + 1;
    }
    return NULL;
}

static void leave(int signal_number) {
    (void)signal_number;
    _exit(0);
}

/* Gives the host the output, or tells the service that it was lost. */
static void pass_on(const char *output) {
    size_t size = (size_t)(answer.bytes + answer.used - output);
    if (!size) return;
    signal(SIGALRM, leave);
    alarm(WRITE_SECONDS);
    if (write_some(STDOUT_FILENO, output, size) < size) write_some(service, "L", 1);
}

/* Makes stdin a pipe that gives the whole payload again. What does not fit, or has not come yet, is left to a child. */
static void put_payload_back(void) {
    int ends[2];
    if (pipe(ends) != 0) return;
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    size_t written = write_some(ends[1], payload.bytes, payload.used);
    if ((written < payload.used || !payload_is_whole) && fork() == 0) {
        const int unneeded[] = {ends[0], service, STDOUT_FILENO, STDERR_FILENO}; /* The host waits for the last two. */
        for (size_t i = 0; i < sizeof unneeded / sizeof *unneeded; i++)
            if (unneeded[i] != ends[1]) close(unneeded[i]);
        alarm(HOOK_SECONDS);
        fcntl(ends[1], F_SETFL, 0);
        write_some(ends[1], payload.bytes + written, payload.used - written);
        ssize_t count;
        while (!payload_is_whole && (count = read(STDIN_FILENO, payload.bytes, payload.size)) > 0)
            write_some(ends[1], payload.bytes, (size_t)count);
        _exit(0);
    }
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
}

/* Becomes the Python client. With `is_waiting`, that goes on waiting for the answer to the request that was sent. */
static void hand_over(char **command, int words, bool is_waiting) {
    char *arguments[MOST_ARGUMENTS + 4] = {NULL}, start[24], connection[16];
    if (!is_waiting && service >= 0) {
        close(service);
        service = -1;
    }
    if (payload.used) put_payload_back();
    snprintf(start, sizeof start, "%lld", started);
    snprintf(connection, sizeof connection, "%d", service);
    memcpy(arguments, command, (size_t)words * sizeof *command);
    arguments[words] = call_id;
    arguments[words + 1] = start;
    arguments[words + 2] = connection;
    execv(arguments[0], arguments);
}

static bool mint_call_id(void) {
    unsigned long long number;
    return getentropy(&number, sizeof number) == 0 && snprintf(call_id, sizeof call_id, "%016llx", number) > 0;
}

int main(int argc, char **argv) {
    if (argc < 5 || argc > MOST_ARGUMENTS) return 0;
    const char *host = argv[argc - 3], *home = argv[argc - 2], *python = argv[argc - 1];
    started = milliseconds();
    signal(SIGPIPE, SIG_IGN);
    bool is_usual = !getenv("HOOKLEDGER_DISABLE") && !getenv("HOOKLEDGER_SERVICE") && getcwd(cwd, sizeof cwd);
    bool is_sent = is_usual && mint_call_id() && read_payload() && build_head(host, python) &&
                   connect_to_service(home) && send_request();
    const char *output = is_sent ? receive_output() : NULL;
    if (output)
        pass_on(output);
    else
        hand_over(argv + 1, argc - 1, is_sent && strspn(answer.bytes, ".") == answer.used);
    return 0;
}
