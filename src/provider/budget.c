#include "provider/budget.h"

#include <stdlib.h>

#include "base/mem.h"
#include "base/vec.h"
#include "sys/descriptors.h"
#include "sys/loop.h"

#define LEAST_PATIENCE_MS 250
#define SILENT_AFTER_PATIENCES 8
/* With fewer, one party could hold them all. */
#define FEWEST_SEATS 2
#define MOST_SEATS_OF_A_PARTY 64

enum lateness { ON_TIME, OVERDUE, SILENT };

static const struct {
	int seats; /* when descriptors are plenty */
	int descriptors_each;
} classes[BUDGET_CLASS_COUNT] = {
	[BUDGET_CHANGES] = { 96, 1 },
	[BUDGET_CLOUD_READS] = { 48, 1 },
	[BUDGET_LISTS] = { 256, 1 },
	[BUDGET_SUSPECT_LISTS] = { 64, 1 },
	[BUDGET_PROGRAM_CHANGES] = { 32, 3 },
	[BUDGET_PROGRAM_LISTS] = { 96, 3 },
	[BUDGET_PROGRAM_SUSPECT_LISTS] = { 16, 3 },
};

struct party {
	const void *key;
	VEC(struct claim *) waiting; /* the least late first, then in order of arrival */
	int seats;
	uint64_t served; /* when it was last given a seat, counted in seats given */

	/* As of the latest survey. */
	int on_time;
	struct claim *weakest;
};

static struct share {
	VEC(struct party *) parties;
	VEC(struct claim *) seated;
	uint64_t seats_given;
	struct timer timer;
} shares[BUDGET_CLASS_COUNT];

static int seats_of(const struct share *share)
{
	int spare = descriptors_spare();
	int wanted = 0;
	int seats;

	for (size_t i = 0; i < COUNT(classes); i++)
		wanted += classes[i].seats * classes[i].descriptors_each;
	seats = classes[share - shares].seats * MIN(spare, wanted) / wanted;
	return MAX(seats, FEWEST_SEATS);
}

static int64_t reaches_at_ms(const struct claim *claim, enum lateness lateness)
{
	int64_t patience_ms = MAX(2 * claim->account->usual_ms, LEAST_PATIENCE_MS);

	return claim->seated_ms + patience_ms * (lateness == SILENT ? SILENT_AFTER_PATIENCES : 1);
}

static int lateness_of(const struct claim *claim, int64_t now)
{
	int lateness = claim->lateness;

	while (lateness < SILENT && now >= reaches_at_ms(claim, lateness + 1))
		lateness++;
	return lateness;
}

/* Whether `a` should lose its seat before `b`. At last it is the one with the least to lose. */
static bool is_weaker(const struct claim *a, const struct claim *b, int64_t now)
{
	if (!b)
		return true;
	if (a->party->seats != b->party->seats)
		return a->party->seats > b->party->seats;
	if (a->account->seats != b->account->seats)
		return a->account->seats > b->account->seats;
	if (lateness_of(a, now) != lateness_of(b, now))
		return lateness_of(a, now) > lateness_of(b, now);
	return a->seated_ms > b->seated_ms;
}

/* Whether `a` should be seated before `b`. */
static bool goes_first(const struct claim *a, const struct claim *b)
{
	if (!b)
		return true;
	if (a->party->seats != b->party->seats)
		return a->party->seats < b->party->seats;
	if (a->account->seats != b->account->seats)
		return a->account->seats < b->account->seats;
	if (a->lateness != b->lateness)
		return a->lateness < b->lateness;
	return a->party->served < b->party->served;
}

/* Returns the weakest claim of all, or NULL. */
static struct claim *survey(const struct share *share, int64_t now)
{
	struct claim *weakest = NULL;

	VEC_EACH(party, &share->parties) {
		(*party)->on_time = 0;
		(*party)->weakest = NULL;
	}
	VEC_EACH(each, &share->seated) {
		struct claim *claim = *each;

		claim->party->on_time += now < reaches_at_ms(claim, OVERDUE);
		if (!claim->is_firm && is_weaker(claim, claim->party->weakest, now))
			claim->party->weakest = claim;
		if (!claim->is_firm && is_weaker(claim, weakest, now))
			weakest = claim;
	}
	return weakest;
}

/* Each exchange makes the spread more even, or keeps it and seats one less late. So they end. */
static bool may_displace(const struct claim *claim, const struct claim *seated, int64_t now)
{
	int lead;

	if (!seated || lateness_of(seated, now) == ON_TIME)
		return false;
	lead = seated->party == claim->party ? 1 : seated->party->seats - claim->party->seats;
	return lead > 1 || (lead == 1 && lateness_of(seated, now) > claim->lateness);
}

struct move {
	struct claim *in;
	struct claim *out; /* or NULL */
};

static struct move choose_move(const struct share *share, int free_seats, int64_t now)
{
	struct claim *weakest = survey(share, now);
	struct move best = { 0 };

	VEC_EACH(each, &share->parties) {
		const struct party *party = *each;
		struct claim *claim = party->waiting.count ? party->waiting.items[0] : NULL;

		if (!claim || party->on_time >= claim->lanes || !goes_first(claim, best.in))
			continue;
		/* A party leaves as many free as it holds, so a newcomer usually finds one. */
		if (party->seats < MIN(free_seats, MOST_SEATS_OF_A_PARTY))
			best = (struct move){ claim };
		else if (may_displace(claim, weakest, now))
			best = (struct move){ claim, weakest };
		else if (may_displace(claim, party->weakest, now))
			best = (struct move){ claim, party->weakest };
	}
	return best;
}

static void enqueue(struct claim *claim)
{
	struct party *party = claim->party;
	struct claim **place = VEC_ADD(&party->waiting);

	for (; place > party->waiting.items && place[-1]->lateness > claim->lateness; place--)
		*place = place[-1];
	*place = claim;
}

static void dequeue(struct claim *claim)
{
	size_t i = 0;

	while (claim->party->waiting.items[i] != claim)
		i++;
	VEC_REMOVE(&claim->party->waiting, i);
}

static void seat(struct share *share, struct claim *claim, int64_t now)
{
	*VEC_ADD(&share->seated) = claim;
	claim->seated_ms = now;
	claim->party->seats++;
	claim->party->served = ++share->seats_given;
	claim->account->seats++;
}

static void unseat(struct share *share, struct claim *claim)
{
	size_t i = 0;

	while (share->seated.items[i] != claim)
		i++;
	VEC_REMOVE(&share->seated, i);
	claim->seated_ms = 0;
	claim->party->seats--;
	claim->account->seats--;
}

/* When mere waiting may next change something, or INT64_MAX. */
static int64_t next_change_ms(const struct share *share, int64_t now)
{
	int64_t next_ms = INT64_MAX;
	size_t waiting = 0;

	VEC_EACH(party, &share->parties)
		waiting += (*party)->waiting.count;
	VEC_EACH(claim, &share->seated) {
		int64_t at_ms = reaches_at_ms(*claim, OVERDUE);

		if (at_ms <= now)
			at_ms = reaches_at_ms(*claim, SILENT);
		if (waiting && at_ms > now)
			next_ms = MIN(next_ms, at_ms);
	}
	return next_ms;
}

static void share_out(void *user)
{
	struct share *share = user;
	int seats = seats_of(share);
	int64_t now = now_ms();
	int64_t next_ms;
	struct move move;

	while ((move = choose_move(share, seats - (int)share->seated.count, now)).in) {
		if (move.out) {
			move.out->lateness = lateness_of(move.out, now);
			unseat(share, move.out);
			enqueue(move.out);
			move.out->revoked(move.out->user);
		}
		dequeue(move.in);
		seat(share, move.in, now);
		move.in->granted(move.in->user);
	}
	next_ms = next_change_ms(share, now);
	if (next_ms != INT64_MAX)
		timer_start(&share->timer, next_ms - now_ms(), share_out, share);
}

static struct party *party_for(struct share *share, const void *key)
{
	struct party *party;

	/* A party's claims tend to come together. */
	for (size_t i = share->parties.count; i-- > 0;) {
		if (share->parties.items[i]->key == key)
			return share->parties.items[i];
	}
	party = *VEC_ADD(&share->parties) = xcalloc(1, sizeof(*party));
	party->key = key;
	return party;
}

static void drop_party(struct share *share, struct party *party)
{
	size_t i = 0;

	while (share->parties.items[i] != party)
		i++;
	VEC_REMOVE(&share->parties, i);
	VEC_FREE(&party->waiting);
	free(party);
}

/* Seats are given from the loop, when all who ask at this moment can be compared. */
void budget_ask(struct claim *claim)
{
	struct share *share = &shares[claim->class];

	claim->party = party_for(share, claim->party_key);
	claim->lateness = ON_TIME;
	enqueue(claim);
	timer_hasten(&share->timer, 0, share_out, share);
}

void budget_note_answer(const struct claim *claim)
{
	int64_t *usual_ms = &claim->account->usual_ms;
	int64_t took_ms = now_ms() - claim->seated_ms;

	*usual_ms = *usual_ms ? (*usual_ms * 7 + took_ms) / 8 : took_ms;
}

void budget_release(struct claim *claim)
{
	struct share *share = &shares[claim->class];
	struct party *party = claim->party;

	if (!party)
		return;
	if (claim->seated_ms)
		unseat(share, claim);
	else
		dequeue(claim);
	claim->party = NULL;
	if (!party->seats && !party->waiting.count)
		drop_party(share, party);
	if (share->parties.count)
		timer_hasten(&share->timer, 0, share_out, share);
	else
		timer_stop(&share->timer);
}
