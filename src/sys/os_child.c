#include "sys/os_child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/str.h"
#include "base/units.h"
#include "sys/loop.h"

#define KEPT_ERROR_BYTES 1024

enum { INPUT, OUTPUT, ERRORS, STREAMS };

struct child {
	struct child_options options;
	char *name;
	pid_t pid;
	int fds[STREAMS];
	struct buf bytes[STREAMS];
	struct timer timer;
	struct err err;
};

/* Includes the cancelled ones, until they have been reaped. */
static VEC(struct child *) children;

static void close_stream(struct child *child, int stream)
{
	if (child->fds[stream] < 0)
		return;
	loop_forget(child->fds[stream]);
	close(child->fds[stream]);
	child->fds[stream] = -1;
}

static void release(struct child *child)
{
	timer_stop(&child->timer);
	for (int stream = 0; stream < STREAMS; stream++) {
		close_stream(child, stream);
		buf_free(&child->bytes[stream]);
	}
	child->options.done = NULL;
	if (child->pid) {
		kill(-child->pid, SIGKILL);
		return;
	}
	free(child->name);
	free(child);
}

void child_cancel(struct child *child)
{
	if (child)
		release(child);
}

static void report_failure(void *user)
{
	struct child *child = user;

	if (!child->err.kind)
		err_set(&child->err, ERR_UNSURE, "%s did not finish within %s", child->name,
			duration_text(child->options.timeout_ms).text);
	child->options.done(child->options.user, NULL, &child->err);
	release(child);
}

/* Returns whether there may be more right now. */
static bool read_stream(struct child *child, int stream)
{
	struct buf *bytes = &child->bytes[stream];
	char block[4096];
	ssize_t got = child->fds[stream] < 0 ? 0 : read(child->fds[stream], block, sizeof(block));

	if (got <= 0) {
		if (got == 0 || errno != EAGAIN)
			close_stream(child, stream);
		return false;
	}
	buf_add(bytes, block, (size_t)got);
	if (stream == ERRORS && bytes->length > KEPT_ERROR_BYTES)
		buf_consume(bytes, bytes->length - KEPT_ERROR_BYTES);
	if (stream == OUTPUT && bytes->length > child->options.max_output_bytes) {
		err_set(&child->err, ERR_UNSURE, "%s printed more than %zu KiB", child->name,
			child->options.max_output_bytes / KIB);
		close_stream(child, OUTPUT);
		timer_start(&child->timer, 0, report_failure, child);
	}
	return true;
}

static void on_output(void *user, int events UNUSED)
{
	read_stream(user, OUTPUT);
}

static void on_errors(void *user, int events UNUSED)
{
	read_stream(user, ERRORS);
}

static void on_input_room(void *user, int events UNUSED)
{
	struct child *child = user;
	struct buf *input = &child->bytes[INPUT];
	ssize_t wrote = write(child->fds[INPUT], buf_text(input), input->length);

	buf_consume(input, (size_t)MAX(wrote, 0));
	if (!input->length || (wrote < 0 && errno != EAGAIN))
		close_stream(child, INPUT);
}

static void report_exit(struct child *child, int status)
{
	/* What a pipe can hold; a background process of the child's could write for ever. */
	const int last_blocks = 256;
	struct child_result result = { .last_error_line = "" };

	for (int stream = OUTPUT; stream < STREAMS; stream++) {
		for (int i = 0; i < last_blocks && read_stream(child, stream); i++)
			continue;
	}
	if (child->err.kind) {
		report_failure(child);
		return;
	}
	result.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	result.output = buf_text(&child->bytes[OUTPUT]);
	result.output_length = child->bytes[OUTPUT].length;
	if (child->bytes[ERRORS].length)
		result.last_error_line = str_after_last(str_trim(child->bytes[ERRORS].data), '\n');
	child->options.done(child->options.user, &result, NULL);
	release(child);
}

/* Reaps strangers too: as a container's first process, we inherit every orphan. */
static void reap(void *user UNUSED)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for (size_t i = 0; i < children.count; i++) {
			struct child *child = children.items[i];

			if (child->pid != pid)
				continue;
			VEC_REMOVE(&children, i);
			child->pid = 0;
			if (child->options.done)
				report_exit(child, status);
			else
				release(child);
			break;
		}
	}
}

static char **environment(struct arena *arena, const struct strings *added)
{
	struct strings all = { 0 };

	VEC_EACH(setting, added)
		*VEC_ADD_IN(arena, &all) = *setting;
	for (char **ours = environ; *ours; ours++) {
		bool replaced = str_after(*ours, "NOTIFY_SOCKET=") != NULL;

		VEC_EACH(setting, added)
			replaced |= strncmp(*setting, *ours, strcspn(*ours, "=") + 1) == 0;
		if (!replaced)
			*VEC_ADD_IN(arena, &all) = *ours;
	}
	*VEC_ADD_IN(arena, &all) = NULL;
	return (char **)all.items;
}

/* Returns an errno. */
static int spawn(struct child *child, const int theirs[STREAMS])
{
	const struct strings *words = &child->options.argv;
	struct arena arena = { 0 };
	char **argv = ARENA_ARRAY(&arena, char *, words->count + 1);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int error;

	memcpy(argv, words->items, words->count * sizeof(*argv));
	posix_spawn_file_actions_init(&actions);
	for (int stream = 0; stream < STREAMS; stream++)
		posix_spawn_file_actions_adddup2(&actions, theirs[stream], stream);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	error = posix_spawnp(&child->pid, argv[0], &actions, &attributes, argv,
			     environment(&arena, &child->options.env));
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	arena_free(&arena);
	return error;
}

static int open_pipes_and_spawn(struct child *child)
{
	int theirs[STREAMS] = { -1, -1, -1 };
	int opened = 0;
	int error = 0;

	for (; opened < STREAMS && !error; opened++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) < 0) {
			error = errno;
			break;
		}
		child->fds[opened] = ends[opened == INPUT];
		theirs[opened] = ends[opened != INPUT];
		fcntl(child->fds[opened], F_SETFL, O_NONBLOCK);
		if (child->fds[opened] >= FD_SETSIZE)
			error = EMFILE;
	}
	if (!error)
		error = spawn(child, theirs);
	while (opened-- > 0)
		close(theirs[opened]);
	return error;
}

struct child *child_start(const struct child_options *options)
{
	static bool reaping;
	struct child *child = xcalloc(1, sizeof(*child));
	int error;

	if (!reaping) {
		signal(SIGPIPE, SIG_IGN);
		loop_signal(SIGCHLD, reap, NULL);
		reaping = true;
	}
	*child = (struct child){ .options = *options, .fds = { -1, -1, -1 } };
	child->name = xstrdup(options->argv.items[0]);
	buf_puts(&child->bytes[INPUT], str_or(options->input, ""));
	error = open_pipes_and_spawn(child);
	if (error) {
		child->pid = 0;
		err_set(&child->err, ERR_CONFIG, "cannot run %s: %s", child->name, strerror(error));
		timer_start(&child->timer, 0, report_failure, child);
		return child;
	}
	*VEC_ADD(&children) = child;
	loop_watch(child->fds[INPUT], LOOP_WRITE, on_input_room, child);
	loop_watch(child->fds[OUTPUT], LOOP_READ, on_output, child);
	loop_watch(child->fds[ERRORS], LOOP_READ, on_errors, child);
	timer_start(&child->timer, options->timeout_ms, report_failure, child);
	return child;
}
