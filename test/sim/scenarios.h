/*
 * scenarios.h - stories that once ended badly, scripted so that they keep their meaning when the
 * random world changes. All the rules apply to them, and each ends by settling as a seed does.
 */
#pragma once

struct scenario {
	const char *name;
	void (*play)(void);
};

extern const struct scenario scenarios[]; /* ends with a NULL name */
