// SPDX-License-Identifier: GPL-2.0-or-later
/* System call names from libseccomp, a table of argument types, and matching of name lists. */
#include "events/syscall_names.h"

#include <fnmatch.h>
#include <seccomp.h>

#include "arch/arch.h"
#include "base/parse.h"
#include "uapi/kflame_fields.h"

/* System calls grouped by argument types: see syscall_get_argument_types(). */
/* clang-format off */
static const struct {
	const char *arguments;
	const char *names;
} signatures[] = {
	{ "", "fork vfork getpid getppid gettid getuid geteuid getgid getegid getpgrp setsid sync "
	      "pause sched_yield rt_sigreturn sigreturn munlockall vhangup inotify_init "
	      "restart_syscall" },
	{ "d", "close dup exit exit_group fsync fdatasync syncfs fchdir alarm getpgid getsid setuid "
	       "setgid setfsuid setfsgid epoll_create eventfd sched_getscheduler timer_delete "
	       "sched_get_priority_max sched_get_priority_min timer_getoverrun" },
	{ "dd", "dup2 kill tkill listen shutdown flock setpgid setreuid setregid getpriority "
		"inotify_rm_watch ioprio_get" },
	{ "ddd", "tgkill fchown setresuid setresgid setpriority ioprio_set" },
	{ "dddx", "epoll_ctl rt_tgsigqueueinfo" },
	{ "dddxd", "setsockopt" },
	{ "dddxx", "getsockopt" },
	{ "ddx", "dup3 fcntl fcntl64 close_range sched_setscheduler rt_sigqueueinfo pidfd_getfd" },
	{ "ddxu", "sendfile sendfile64" },
	{ "ddxx", "prlimit64 pidfd_send_signal" },
	{ "ddxxx", "waitid" },
	{ "dl", "ftruncate" },
	{ "dld", "lseek" },
	{ "dllx", "sync_file_range" },
	{ "dlld", "fadvise64" },
	{ "dlu", "readahead" },
	{ "do", "fchmod" },
	{ "ds", "fremovexattr" },
	{ "dsx", "inotify_add_watch finit_module" },
	{ "dsxu", "fgetxattr" },
	{ "dsxux", "fsetxattr" },
	{ "duux", "io_uring_register" },
	{ "duuxxu", "io_uring_enter" },
	{ "dux", "sched_getaffinity sched_setaffinity" },
	{ "dx", "fstat fstat64 fstatfs clock_gettime clock_settime clock_getres getrlimit setrlimit "
		"getrusage getitimer getgroups setgroups eventfd2 timerfd_create timerfd_gettime "
		"timer_gettime pidfd_open setns sched_getparam sched_setparam" },
	{ "dxd", "socket connect bind readv writev syslog" },
	{ "dxdd", "epoll_wait" },
	{ "dxddxu", "epoll_pwait" },
	{ "dxdl", "preadv pwritev" },
	{ "dxdx", "socketpair sendmmsg" },
	{ "dxdxux", "splice copy_file_range" },
	{ "dxll", "fallocate" },
	{ "dxu", "read write getdents getdents64 flistxattr bpf" },
	{ "dxul", "pread64 pwrite64" },
	{ "dxux", "signalfd4" },
	{ "dxuxxd", "sendto" },
	{ "dxuxxx", "recvfrom" },
	{ "dxx", "ioctl accept getsockname getpeername sendmsg recvmsg setitimer timer_create "
		 "seccomp" },
	{ "dxxu", "rt_sigaction rt_sigprocmask" },
	{ "dxxx", "wait4 accept4 clock_nanosleep timerfd_settime timer_settime ptrace" },
	{ "dxxxx", "select prctl" },
	{ "dxxxxx", "pselect6" },
	{ "fsddx", "fchownat" },
	{ "fsfs", "renameat" },
	{ "fsfsx", "renameat2 linkat move_mount" },
	{ "fso", "mkdirat fchmodat faccessat" },
	{ "fsox", "mknodat fchmodat2 faccessat2" },
	{ "fsx", "unlinkat futimesat open_tree" },
	{ "fsxo", "openat" },
	{ "fsxu", "readlinkat openat2" },
	{ "fsxx", "newfstatat fstatat64 utimensat" },
	{ "fsxxx", "statx execveat name_to_handle_at" },
	{ "o", "umask" },
	{ "s", "chdir chroot rmdir unlink swapoff acct mq_unlink" },
	{ "sdd", "chown lchown" },
	{ "sfs", "symlinkat" },
	{ "sl", "truncate" },
	{ "so", "access creat mkdir chmod" },
	{ "sox", "mknod" },
	{ "ss", "rename link symlink pivot_root removexattr lremovexattr" },
	{ "ssxu", "getxattr lgetxattr" },
	{ "ssxux", "setxattr lsetxattr" },
	{ "ssxxx", "mount" },
	{ "sx", "stat lstat stat64 lstat64 statfs utime utimes umount2 swapon memfd_create "
		"delete_module fsopen" },
	{ "sxo", "open" },
	{ "sxu", "readlink listxattr llistxattr" },
	{ "sxx", "execve" },
	{ "ux", "io_uring_setup io_setup" },
	{ "x", "brk pipe uname sysinfo times time set_tid_address epoll_create1 inotify_init1 "
	       "unshare personality mlockall userfaultfd io_destroy" },
	{ "xddx", "perf_event_open" },
	{ "xu", "munmap mlock munlock getcwd set_robust_list rt_sigsuspend rt_sigpending clone3" },
	{ "xud", "madvise poll" },
	{ "xux", "mprotect msync mincore getrandom io_submit" },
	{ "xuuxx", "mremap" },
	{ "xuxx", "rseq" },
	{ "xuxxdl", "mmap mmap2" },
	{ "xuxxu", "ppoll" },
	{ "xx", "nanosleep gettimeofday pipe2 arch_prctl sigaltstack capget capset" },
	{ "xxdxxx", "futex" },
	{ "xxx", "getresuid getresgid getcpu" },
	{ "xxxu", "rt_sigtimedwait" },
	{ "xxxxx", "clone" },
};
/* clang-format on */

char *syscall_get_name(u32 arch, s64 number)
{
	/* libseccomp uses negative numbers for pseudo calls, and arch 0 for the native one. */
	char *name = arch && number >= 0 && number <= INT32_MAX ?
			     seccomp_syscall_resolve_num_arch(arch, (int)number) :
			     NULL;

	return name ?: xasprintf("syscall_%lld", number);
}

u32 syscall_get_audit_arch(bool compat)
{
	return compat ? arch_get_native()->compat_audit_arch : seccomp_arch_native();
}

static bool contains_token(const char *list, const char *token)
{
	size_t length = strlen(token);

	for (const char *match = list; (match = strstr(match, token)); match++)
		if ((match == list || match[-1] == ' ') && (!match[length] || match[length] == ' '))
			return true;
	return false;
}

const char *syscall_get_argument_types(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (contains_token(signatures[i].names, name))
			return signatures[i].arguments;
	return "xxxxxx";
}

bool syscall_returns_address(const char *name)
{
	return contains_token("brk mmap mmap2 mremap shmat", name);
}

bool syscall_list_contains(const char *list, const char *name)
{
	if (!list)
		return true;

	__cleanup_free char *copy = xstrdup(list + (*list == '!'));

	for (char *remaining = copy; remaining;)
		if (!fnmatch(strsep(&remaining, ","), name, 0))
			return *list != '!';
	return *list == '!';
}

/*
 * Fails if @pattern matches no system call on any supported architecture, since a recording may
 * come from any of them. x86-64's names include all of arm64's.
 */
static int check_pattern(void *context, const char *pattern)
{
	static const u32 arches[] = { SCMP_ARCH_X86_64, SCMP_ARCH_X86, SCMP_ARCH_ARM };

	for (size_t i = 0; i < ARRAY_SIZE(arches); i++) {
		for (int number = 0; number < KFLAME_MAX_SYSCALLS; number++) {
			__cleanup_free char *name = syscall_get_name(arches[i], number);

			if (!fnmatch(pattern, name, 0))
				return 0;
		}
	}
	return fail("there is no system call '%s'", pattern);
}

int syscall_list_check(const char *list)
{
	return parse_list(list + (*list == '!'), check_pattern, NULL);
}
