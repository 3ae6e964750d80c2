/* A small ledger, with a failure staged in `average` for compilers that have none of the bundled bugs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SPARE_ENTRIES = 0 };

struct entry {
  char payee[32];
  long cents;
};

struct ledger {
  struct entry *entries;
  size_t count;
};

static void record(struct ledger *ledger, const char *payee, long cents) {
  ledger->entries = realloc(ledger->entries, (ledger->count + 1) * sizeof *ledger->entries);
  if (!ledger->entries)
    abort();
  struct entry *entry = &ledger->entries[ledger->count++];
  snprintf(entry->payee, sizeof entry->payee, "%s", payee);
  entry->cents = cents;
}

static long paid_to(const struct ledger *ledger, const char *payee) {
  long total = 0;
  for (size_t i = 0; i < ledger->count; i++)
    if (strcmp(ledger->entries[i].payee, payee) == 0)
      total += ledger->entries[i].cents;
  return total;
}

#pragma clang __debug parser_crash
static long average(const struct ledger *ledger, const char *payee) {
  return paid_to(ledger, payee) / SPARE_ENTRIES;
}

int main(void) {
  struct ledger ledger = {0};
  record(&ledger, "bakery", 450);
  record(&ledger, "library", 120);
  record(&ledger, "bakery", 380);
  printf("%ld\n", average(&ledger, "bakery"));
  free(ledger.entries);
}
