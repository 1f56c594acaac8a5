/* RE2 is translated to a POSIX extended expression, which differs in escapes, groups and flags. */
#include "base/pattern.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/str.h"

#define MAX_PATTERN_BYTES 1000
/* regcomp writes counted repeats out, so their product must stay small. */
#define MAX_REPEAT_PRODUCT 4096

struct pattern {
	regex_t compiled;
};

struct translation {
	const char *at;
	struct buf out;
	long repeat_product;
	struct err *err;
};

static int refuse(struct translation *t, const char *form)
{
	return err_set(t->err, ERR_INVALID, "%s is not supported", form);
}

/* What \d, \w or \s stands for inside brackets, or NULL. */
static const char *class_of(int letter)
{
	switch (letter) {
	case 'd':
		return "[:digit:]";
	case 'w':
		return "[:alnum:]_";
	case 's':
		return "[:space:]";
	default:
		return NULL;
	}
}

static int refuse_escape(struct translation *t, char letter)
{
	if (!letter)
		return err_set(t->err, ERR_INVALID, "it ends with a backslash");
	if (isdigit((unsigned char)letter))
		return refuse(t, "a back-reference");
	if (letter == 'p' || letter == 'P')
		return refuse(t, "a Unicode class (\\p)");
	return err_set(t->err, ERR_INVALID, "the escape \\%c is not supported here", letter);
}

static int translate_escape(struct translation *t)
{
	unsigned char letter = (unsigned char)*t->at++;

	if (class_of(tolower(letter)))
		buf_printf(&t->out, "[%s%s]", isupper(letter) ? "^" : "",
			   class_of(tolower(letter)));
	else if (letter == 'A' || letter == 'z')
		buf_putc(&t->out, letter == 'A' ? '^' : '$');
	else if (letter && strchr("bB.[]{}()*+?^$|\\", letter))
		buf_printf(&t->out, "\\%c", letter);
	else if (ispunct(letter))
		buf_putc(&t->out, (char)letter);
	else
		return refuse_escape(t, (char)letter);
	return 0;
}

/* POSIX brackets have no escapes, so an escaped "-" is moved to the end. */
static int translate_brackets(struct translation *t)
{
	const char *first = t->at + (*t->at == '^');
	bool has_hyphen = false;

	buf_putc(&t->out, '[');
	for (; *t->at != ']' || t->at == first; t->at++) {
		const char *named_end = str_after(t->at, "[:") ? strstr(t->at, ":]") : NULL;

		if (!*t->at)
			return err_set(t->err, ERR_INVALID, "a [ is never closed");
		if (named_end) {
			buf_add(&t->out, t->at, (size_t)(named_end + 2 - t->at));
			t->at = named_end + 1;
		} else if (*t->at != '\\') {
			buf_add(&t->out, t->at, 1);
		} else if (class_of(*++t->at)) {
			buf_puts(&t->out, class_of(*t->at));
		} else if (*t->at == '-') {
			has_hyphen = true;
		} else if (ispunct((unsigned char)*t->at) && !strchr("[]^", *t->at)) {
			buf_putc(&t->out, *t->at);
		} else {
			return refuse_escape(t, *t->at);
		}
	}
	t->at++;
	buf_puts(&t->out, has_hyphen ? "-]" : "]");
	return 0;
}

static int translate_group(struct translation *t)
{
	const char *at = t->at;

	buf_putc(&t->out, '(');
	if (*at != '?')
		return 0;
	if (str_after(at, "?=") || str_after(at, "?!") || str_after(at, "?<=") ||
	    str_after(at, "?<!"))
		return refuse(t, "look-ahead or look-behind");
	if (str_after(at, "?:"))
		t->at += 2;
	else if ((str_after(at, "?P<") || str_after(at, "?<")) && strchr(at, '>'))
		t->at = strchr(at, '>') + 1;
	else
		return refuse(t, "a flag other than a leading (?i)");
	return 0;
}

static int translate_repeat(struct translation *t, char sign)
{
	size_t length = sign == '{' ? strspn(t->at, "0123456789,") : 0;

	if (sign == '{' && (!isdigit((unsigned char)*t->at) || t->at[length] != '}')) {
		buf_puts(&t->out, "\\{");
		return 0;
	}
	if (!t->out.length || strchr("(|", t->out.data[t->out.length - 1])) {
		if (t->out.length < 2 || t->out.data[t->out.length - 2] != '\\')
			return err_set(t->err, ERR_INVALID,
				       "%c has nothing to repeat (\"any text\" is .*)", sign);
	}
	buf_putc(&t->out, sign);
	if (sign == '{') {
		char *rest;
		long most = strtol(t->at, &rest, 10);

		if (*rest == ',')
			most = MAX(most, strtol(rest + 1, NULL, 10));
		if (most > 255 || (t->repeat_product *= most + 1) > MAX_REPEAT_PRODUCT)
			return refuse(t, "so large a repeat count");
		buf_add(&t->out, t->at, length + 1);
		t->at += length + 1;
	}
	/* Laziness changes what is matched, not whether. */
	t->at += *t->at == '?';
	if (*t->at && strchr("*+?", *t->at))
		return refuse(t, "a repeat of a repeat");
	return 0;
}

static int translate(struct translation *t)
{
	int result = 0;

	while (*t->at && result == 0) {
		char c = *t->at++;

		if (c == '\\')
			result = translate_escape(t);
		else if (c == '[')
			result = translate_brackets(t);
		else if (c == '(')
			result = translate_group(t);
		else if (strchr("*+?{", c))
			result = translate_repeat(t, c);
		else
			buf_putc(&t->out, c);
	}
	return result;
}

struct pattern *pattern_compile(const char *text, struct err *err)
{
	const char *folded = str_after(text, "(?i)");
	struct translation t = { .at = folded ? folded : text, .repeat_product = 1, .err = err };
	struct pattern *pattern = xcalloc(1, sizeof(*pattern));
	int flags = REG_EXTENDED | REG_NOSUB | (folded ? REG_ICASE : 0);
	int result =
		strlen(text) > MAX_PATTERN_BYTES ? refuse(&t, "so long a pattern") : translate(&t);
	int code = result == 0 ? regcomp(&pattern->compiled, buf_text(&t.out), flags) : 0;

	buf_free(&t.out);
	if (code) {
		err->kind = ERR_INVALID;
		regerror(code, &pattern->compiled, err->text, sizeof(err->text));
	}
	if (result < 0 || code) {
		err_wrap(err, "pattern \"%.100s\"", text);
		free(pattern);
		return NULL;
	}
	return pattern;
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
	return regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
}

void pattern_free(struct pattern *pattern)
{
	if (pattern)
		regfree(&pattern->compiled);
	free(pattern);
}
