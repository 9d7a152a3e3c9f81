#include "sync/io/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "render/base/memory.h"

#if defined(__x86_64__)
#define OUR_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OUR_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define OUR_ARCHITECTURE 0 /* no filter is set */
#endif

/* All rights of Landlock's first version. Later ones deny moving a file to another folder too. */
#define EVERY_RIGHT ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)
#define READ LANDLOCK_ACCESS_FS_READ_FILE
#define RUN (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE)

/* So that the agent's own work goes first. */
#define NICENESS 10

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define FAIL_WITH(code) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (code))
#define PERMIT BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), PERMIT
/* Ends the filter for that call: `yes` if the argument passes the test, and else `no`. */
#define DECIDE(call, argument, test, value, yes, no)                                               \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 4), LOAD(args[argument]),                   \
        BPF_JUMP(BPF_JMP | (test) | BPF_K, (value), 0, 1), yes, no

static bool has_landlock(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) >= 1;
}

/* A kernel that has filters gets as far as reading this one, which is not there. */
static bool has_seccomp(void)
{
    return OUR_ARCHITECTURE != 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) < 0 &&
           errno == EFAULT;
}

bool confinement_is_enforced(void)
{
    return has_landlock() && has_seccomp();
}

/* What is not there needs no rule. */
static void allow_path(int rules, const char *path, __u64 rights)
{
    struct landlock_path_beneath_attr rule = {rights,
                                              path != NULL ? open(path, O_PATH | O_CLOEXEC) : -1};
    if (rule.parent_fd >= 0) {
        syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
        close(rule.parent_fd);
    }
}

/* Such a program names its loader near its start. */
static bool is_linked_dynamically(const char *program)
{
    char start[4096];
    int file = open(program, O_RDONLY | O_CLOEXEC);
    ssize_t length = read(file, start, sizeof(start));
    return length > 0 && memmem(start, (size_t)length, "/ld-", 4) != NULL;
}

static bool confine_files(const struct confinement *confinement, const char *program)
{
    static const char *const libraries[] = {"/lib", "/lib64", "/usr/lib", "/usr/lib64"};
    struct landlock_ruleset_attr handled = {.handled_access_fs = EVERY_RIGHT};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
    allow_path(rules, ".", READ | LANDLOCK_ACCESS_FS_READ_DIR);
    allow_path(rules, confinement->also_file, READ);
    allow_path(rules, "/dev/null", READ | LANDLOCK_ACCESS_FS_WRITE_FILE);
    allow_path(rules, program, RUN);
    for (size_t i = 0; i < ARRAY_LENGTH(libraries) && is_linked_dynamically(program); i++) {
        allow_path(rules, libraries[i], RUN);
    }
    return syscall(SYS_landlock_restrict_self, rules, 0) == 0;
}

/* What a Go program needs to read files and compute. Libraries take ENOSYS for an older kernel. */
static bool confine_calls(void)
{
    // clang-format off
    struct sock_filter filter[] = {
        LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OUR_ARCHITECTURE, 1, 0), FAIL_WITH(ENOSYS),
        LOAD(nr),
        ALLOW(futex), ALLOW(read), ALLOW(write), ALLOW(readv), ALLOW(writev), ALLOW(pread64),
        ALLOW(openat), ALLOW(close), ALLOW(lseek), ALLOW(fstat), ALLOW(newfstatat),
        ALLOW(statx), ALLOW(readlinkat), ALLOW(faccessat), ALLOW(getdents64), ALLOW(getcwd),
        ALLOW(mmap), ALLOW(munmap), ALLOW(mprotect), ALLOW(madvise), ALLOW(mremap), ALLOW(brk),
        ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(rt_sigreturn), ALLOW(sigaltstack),
        ALLOW(nanosleep), ALLOW(clock_nanosleep), ALLOW(clock_gettime), ALLOW(restart_syscall),
        ALLOW(sched_yield), ALLOW(sched_getaffinity), ALLOW(getrandom), ALLOW(uname),
        ALLOW(epoll_create1), ALLOW(epoll_ctl), ALLOW(epoll_pwait), ALLOW(eventfd2), ALLOW(pipe2),
        ALLOW(getpid), ALLOW(gettid), ALLOW(getuid), ALLOW(geteuid), ALLOW(getgid), ALLOW(getegid),
        ALLOW(set_tid_address), ALLOW(set_robust_list), ALLOW(rseq),
        ALLOW(execve), ALLOW(exit), ALLOW(exit_group),
#ifdef __x86_64__
        ALLOW(arch_prctl), ALLOW(open), ALLOW(stat), ALLOW(lstat), ALLOW(access), ALLOW(readlink),
#endif
        DECIDE(clone, 0, BPF_JSET, CLONE_THREAD, PERMIT, FAIL_WITH(EPERM)),
        DECIDE(tgkill, 0, BPF_JEQ, (__u32)getpid(), PERMIT, FAIL_WITH(EPERM)),
        /* Its later commands can have a signal sent to any process. */
        DECIDE(fcntl, 1, BPF_JGT, F_SETFL, FAIL_WITH(EINVAL), PERMIT),
        FAIL_WITH(ENOSYS),
    };
    // clang-format on
    struct sock_fprog program = {ARRAY_LENGTH(filter), filter};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

/* After a fork in a process with threads, so nothing here may take a lock. */
static bool confine(const struct confinement *confinement, const char *path, const int streams[3])
{
    struct rlimit memory = {confinement->max_memory, confinement->max_memory};
    for (int i = 0; i < 3; i++) {
        if (dup2(streams[i], i) < 0) {
            return false;
        }
    }
    (void)setpriority(PRIO_PROCESS, 0, NICENESS);
    return chdir(confinement->folder) == 0 && setrlimit(RLIMIT_DATA, &memory) == 0 &&
           setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0 &&
           prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           (!has_landlock() || confine_files(confinement, path));
}

int confinement_spawn(const struct confinement *confinement, const char *path,
                      const char *const *arguments, const char *const *environment,
                      const int streams[3], pid_t *child)
{
    *child = fork();
    if (*child != 0) {
        return *child < 0 ? errno : 0;
    }
    if (confine(confinement, path, streams)) {
        /* libcurl's sockets are not closed on exec. */
        closefrom(STDERR_FILENO + 1);
        if (!has_seccomp() || confine_calls()) {
            execve(path, (char *const *)arguments, (char *const *)environment);
        }
    }
    _exit(CONFINEMENT_NOT_STARTED);
}
