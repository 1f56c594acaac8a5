#include "turns.h"

#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemons.h"
#include "launch.h"

#define SCRIPT DAEMONS

static struct baton {
	sem_t bells[DAEMONS + 1];
	int runner;	     /* the daemon that had the turn last */
	bool is_handed_back; /* if not, the script is woken by that daemon's end */
} *baton;

static void (*step_world)(void);
static cpu_set_t usual_cpus;

/* Only one process runs at a time, and to wake it on another CPU costs more than its turn. */
static void stay_on_this_cpu(void)
{
	int cpu = sched_getcpu();
	cpu_set_t one;

	sched_getaffinity(0, sizeof(usual_cpus), &usual_cpus);
	CPU_ZERO(&one);
	CPU_SET(MAX(cpu, 0), &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static void on_child_ended(int signal_number UNUSED)
{
	sem_post(&baton->bells[SCRIPT]);
}

void turns_begin(void (*step)(void))
{
	struct sigaction action = { .sa_handler = on_child_ended,
				    .sa_flags = SA_RESTART | SA_NOCLDSTOP };

	if (!baton) {
		baton = world_share(sizeof(*baton));
		sigaction(SIGCHLD, &action, NULL);
	}
	EACH(bell, baton->bells, COUNT(baton->bells))
		sem_init(bell, 1, 0);
	baton->runner = 0;
	step_world = step;
	stay_on_this_cpu();
}

static void await_bell(int whose)
{
	while (sem_wait(&baton->bells[whose]) < 0)
		continue;
}

static int64_t due_ms(const struct daemon *daemon)
{
	if (!daemon->is_installed)
		return NEVER;
	if (!daemon->pid)
		return daemon->starts_ms;
	return daemon->is_doomed ? 0 : MAX(daemon->wakes_ms, daemon->frozen_until_ms);
}

static bool is_scripts_turn(void)
{
	return world->broken_rule || world->trap.has_sprung || world->now_ms >= world->pause_ms;
}

/* Moves time on until someone has something to do. */
static int next_turn(void)
{
	while (!is_scripts_turn()) {
		int64_t next_ms = MIN(world->next_step_ms, world->pause_ms);

		for (int i = 0; i < DAEMONS; i++) {
			int index = (baton->runner + i) % DAEMONS;
			int64_t at_ms = due_ms(&world->daemons[index]);

			if (at_ms <= world->now_ms)
				return baton->runner = index;
			next_ms = MIN(next_ms, at_ms);
		}
		world->now_ms = MAX(world->now_ms, next_ms);
		if (world->now_ms >= world->next_step_ms) {
			world->next_step_ms = world->now_ms + STEP_MS;
			step_world();
		}
	}
	return SCRIPT;
}

void turns_wait(int64_t until_ms)
{
	int me = (int)(self - world->daemons);
	int next;

	self->wakes_ms = until_ms;
	next = next_turn();
	if (next != me) {
		baton->is_handed_back = next == SCRIPT || !world->daemons[next].pid;
		sem_post(&baton->bells[baton->is_handed_back ? SCRIPT : next]);
		await_bell(me);
	}
	if (self->is_doomed)
		daemon_die();
}

static void start(struct daemon *daemon)
{
	pid_t pid;

	daemon_note_start(daemon);
	fflush(stdout);
	pid = fork();
	if (pid < 0)
		abort();
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		self = daemon;
		await_bell((int)(daemon - world->daemons));
		launch_daemon();
	}
	daemon->pid = pid;
}

void turns_run(int64_t until_ms)
{
	int next;

	world->pause_ms = until_ms;
	while ((next = next_turn()) != SCRIPT) {
		int status = 0;

		if (!world->daemons[next].pid)
			start(&world->daemons[next]);
		baton->is_handed_back = false;
		sem_post(&baton->bells[next]);
		await_bell(SCRIPT);
		if (baton->is_handed_back)
			continue;
		waitpid(world->daemons[baton->runner].pid, &status, 0);
		daemon_note_exit(&world->daemons[baton->runner], status);
	}
}

void turns_end(void)
{
	DAEMONS_EACH(daemon) {
		if (!daemon->pid)
			continue;
		kill(daemon->pid, SIGKILL);
		waitpid(daemon->pid, NULL, 0);
		daemon->pid = 0;
	}
	sched_setaffinity(0, sizeof(usual_cpus), &usual_cpus);
}
