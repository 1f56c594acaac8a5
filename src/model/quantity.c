#include "model/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/str.h"

#define MAX_DIGITS 64
#define SPARE_DIGITS 19 /* for multiplying by 2^60 */
#define LARGEST_EXPONENT 1000

static const char prefixes[] = "KMGTPE";

/* A decimal of any exactness: digits, least significant first, times a power of ten. */
struct decimal {
	uint8_t digits[MAX_DIGITS + SPARE_DIGITS];
	int count;
	int exponent;
};

static const char *read_digits(const char *text, struct decimal *number)
{
	size_t whole = strspn(text, "0123456789");
	size_t places = text[whole] == '.' ? strspn(text + whole + 1, "0123456789") : 0;
	const char *end = text + whole + (text[whole] == '.') + places;

	if (whole + places == 0 || whole + places > MAX_DIGITS)
		return NULL;
	for (const char *at = end; at-- > text;) {
		if (*at != '.')
			number->digits[number->count++] = (uint8_t)(*at - '0');
	}
	number->exponent -= (int)places;
	return end;
}

static void times_1024(struct decimal *number)
{
	unsigned carry = 0;

	for (int i = 0; i < number->count || carry; i++) {
		carry += number->digits[i] * 1024U;
		number->digits[i] = (uint8_t)(carry % 10);
		carry /= 10;
		number->count = MAX(number->count, i + 1);
	}
}

static bool apply_suffix(const char *suffix, struct decimal *number)
{
	static const char decimal[] = "num kMGTPE";
	int64_t exponent;

	if (!*suffix)
		return true;
	if (!suffix[1] && *suffix != ' ' && strchr(decimal, *suffix)) {
		number->exponent += 3 * (int)(strchr(decimal, *suffix) - decimal - 3);
	} else if (str_eq(suffix + 1, "i") && strchr(prefixes, *suffix)) {
		for (const char *p = prefixes; p <= strchr(prefixes, *suffix); p++)
			times_1024(number);
	} else if (tolower((unsigned char)*suffix) == 'e' && str_to_int(suffix + 1, &exponent)) {
		number->exponent += (int)MAX(MIN(exponent, LARGEST_EXPONENT), -LARGEST_EXPONENT);
	} else {
		return false;
	}
	return true;
}

static int64_t round_up(const struct decimal *number)
{
	int64_t value = 0;
	bool has_fraction = false;

	for (int i = number->count; i-- > 0;) {
		if (i + number->exponent < 0)
			has_fraction |= number->digits[i] != 0;
		else
			value = MIN(value * 10 + number->digits[i], QUANTITY_MAX);
	}
	for (int i = 0; i < number->exponent; i++)
		value = MIN(value * 10, QUANTITY_MAX);
	return MIN(value + has_fraction, QUANTITY_MAX);
}

bool quantity_parse(const char *resource, const char *text, int64_t *amount)
{
	struct decimal number = { .exponent = str_eq(resource, "cpu") ? 3 : 0 };
	const char *suffix = text ? read_digits(text + (*text == '+'), &number) : NULL;

	if (!suffix || !apply_suffix(suffix, &number))
		return false;
	*amount = round_up(&number);
	return true;
}

struct short_text quantity_text(const char *resource, int64_t amount)
{
	bool in_bytes = str_eq(resource, "memory") || str_eq(resource, "ephemeral-storage") ||
			str_after(resource, "hugepages-");
	bool is_cpu = str_eq(resource, "cpu");
	struct short_text out;
	int power = 0;

	while (in_bytes && power < 5 && amount >> 10 * (power + 1) &&
	       (amount % (INT64_C(1) << 10 * (power + 1)) == 0 || amount >> 10 * power >= 100000))
		power++;
	if (power)
		snprintf(out.text, sizeof(out.text), "%" PRId64 "%ci", amount >> 10 * power,
			 prefixes[power - 1]);
	else if (is_cpu && amount % 1000)
		snprintf(out.text, sizeof(out.text), "%" PRId64 "m", amount);
	else
		snprintf(out.text, sizeof(out.text), "%" PRId64, is_cpu ? amount / 1000 : amount);
	return out;
}
