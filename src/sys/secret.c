#include "sys/secret.h"

#include <string.h>

#include "base/str.h"

#define REMEMBERED 64
/* Anything shorter would blank out ordinary words, and give itself away by doing so. */
#define SHORTEST 6
/* A message may end in the middle of a long token, so its start is what is looked for. */
#define TELLING_PREFIX 24

static char *secrets[REMEMBERED];
static size_t oldest;

void secret_note(const char *secret)
{
	if (!secret || strlen(secret) < SHORTEST)
		return;
	for (size_t i = 0; i < REMEMBERED; i++) {
		if (str_eq(secrets[i], secret))
			return;
	}
	xstrset(&secrets[oldest], secret);
	oldest = (oldest + 1) % REMEMBERED;
}

static size_t common_prefix(const char *a, const char *b)
{
	size_t length = 0;

	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

void secret_scrub(char *text)
{
	for (; *text; text++) {
		size_t longest = 0;

		for (size_t i = 0; i < REMEMBERED && secrets[i]; i++) {
			size_t same = common_prefix(secrets[i], text);

			if (!secrets[i][same] || same >= TELLING_PREFIX)
				longest = MAX(longest, same);
		}
		memset(text, '*', longest);
	}
}
