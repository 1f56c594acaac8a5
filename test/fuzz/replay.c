/* Usage: fuzz COUNT FILE... Runs each file, and COUNT seeded changes to it, with no libFuzzer. */
#include <string.h>

#include "base/str.h"
#include "fuzz.h"

#define MAX_INPUT_BYTES (64 * KIB)

static uint64_t dice;

static size_t roll(size_t sides)
{
	dice++;
	return sides ? str_hash(&dice, sizeof(dice)) % sides : 0;
}

/* Replaces a few bytes by a few from elsewhere in the input, or by any one. */
static void change(struct buf *input)
{
	size_t at = roll(input->length + 1);
	size_t from = roll(input->length + 1);
	size_t dropped = roll(MIN(input->length - at, 8) + 1);
	struct buf changed = { 0 };

	buf_add(&changed, buf_text(input), at);
	if (roll(2))
		buf_putc(&changed, (char)roll(256));
	else
		buf_add(&changed, buf_text(input) + from, roll(MIN(input->length - from, 16) + 1));
	buf_add(&changed, buf_text(input) + at + dropped, input->length - at - dropped);
	buf_free(input);
	*input = changed;
}

static void run(const char *bytes, size_t length, size_t changes)
{
	struct buf input = { 0 };
	uint8_t *exact;

	buf_add(&input, bytes, length);
	while (changes--)
		change(&input);
	exact = xcalloc(MAX(input.length, 1), 1);
	memcpy(exact, buf_text(&input), input.length);
	LLVMFuzzerTestOneInput(exact, input.length);
	free(exact);
	buf_free(&input);
}

int main(int argc, char **argv)
{
	static char bytes[MAX_INPUT_BYTES];
	int64_t count;

	if (argc < 3 || !str_to_int(argv[1], &count))
		return 2;
	for (int i = 2; i < argc; i++) {
		FILE *file = fopen(argv[i], "rb");
		size_t length;

		HOLDS(file);
		length = fread(bytes, 1, sizeof(bytes), file);
		fclose(file);
		for (int64_t round = 0; round <= count; round++)
			run(bytes, length, round ? roll(3) + 1 : 0);
	}
	printf("%d inputs\n", (argc - 2) * (int)(count + 1));
	return 0;
}
