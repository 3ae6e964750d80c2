// Per-flow statistics for a small router: parses packets, keeps a hash table of flows, and exports records.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BUCKETS = 256, CHAIN = 4, BINS = 16, WINDOW = 32 };
enum Protocol { ICMP = 1, TCP = 6, UDP = 17 };
enum State { NEW, OPENING, OPEN, CLOSING, CLOSED };

typedef uint8_t Bytes16 __attribute__((vector_size(16)));
typedef uint16_t Words8 __attribute__((vector_size(16)));
typedef int32_t Ints4 __attribute__((vector_size(16)));
typedef float Floats4 __attribute__((vector_size(16)));

struct Key { uint32_t from, to; uint16_t fromPort, toPort; uint8_t protocol; };
struct Flow {
  struct Key key;
  unsigned state : 3, flags : 6, sampled : 1;
  uint64_t bytes, first, last;
  uint32_t packets;
  uint16_t sizes[BINS];
  int16_t gaps[WINDOW];
  float jitter;
};
struct Table { struct Flow flows[BUCKETS][CHAIN]; uint32_t evictions, malformed; uint64_t seed; };

void emit(const uint8_t *record, size_t size);
void warn(const char *format, ...);

static uint16_t load16(const uint8_t *p) { return (uint16_t)(p[0] << 8 | p[1]); }
static uint32_t load32(const uint8_t *p) { return (uint32_t)load16(p) << 16 | load16(p + 2); }

uint16_t checksum(const uint8_t *data, size_t size) {
  uint32_t sum = 0;
  for (size_t i = 0; i + 1 < size; i += 2) sum += load16(data + i);
  if (size & 1) sum += data[size - 1] << 8;
  while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
  return (uint16_t)~sum;
}

uint32_t hashKey(const struct Key *key, uint64_t seed) {
  uint64_t h = seed ^ ((uint64_t)key->from << 32 | key->to);
  h = (h ^ h >> 31) * 0x9e3779b97f4a7c15u + ((uint32_t)key->fromPort << 16 | key->toPort);
  h = (h << 27 | h >> 37) * 0xc2b2ae3d27d4eb4fu + key->protocol;
  return (uint32_t)(h >> 40) % BUCKETS;
}

static bool sameKey(const struct Key *a, const struct Key *b) {
  return a->from == b->from && a->to == b->to && a->fromPort == b->fromPort && a->toPort == b->toPort &&
         a->protocol == b->protocol;
}

bool parse(const uint8_t *packet, size_t size, struct Key *key, unsigned *flags) {
  if (size < 20 || packet[0] >> 4 != 4) return false;
  size_t header = (packet[0] & 15) * 4u;
  if (header < 20 || header > size || checksum(packet, header)) return false;
  *key = (struct Key){load32(packet + 12), load32(packet + 16), 0, 0, packet[9]};
  *flags = 0;
  switch (key->protocol) {
  case TCP:
    if (size < header + 20) return false;
    *flags = packet[header + 13] & 63;
    __attribute__((fallthrough));
  case UDP:
    if (size < header + 8) return false;
    key->fromPort = load16(packet + header);
    key->toPort = load16(packet + header + 2);
    return true;
  case ICMP: return size >= header + 4;
  default: warn("protocol %d from %x", key->protocol, key->from); return true;
  }
}

// How many bytes of a payload would have to be escaped in a log line.
size_t countUnprintable(const uint8_t *payload, size_t size) {
  size_t count = 0;
  for (size_t i = 0; i < size; i++) count += payload[i] < ' ' || payload[i] == '"' || payload[i] > '~';
  return count;
}

bool matchesPrefix(Bytes16 address, Bytes16 prefix, Bytes16 mask) {
  Bytes16 different = (address ^ prefix) & mask;
  return !__builtin_reduce_or(different);
}

void decay(struct Flow *flow, unsigned shift) {
  for (int i = 0; i < BINS; i += 8) {
    Words8 bins;
    __builtin_memcpy(&bins, flow->sizes + i, sizeof bins);
    bins -= bins >> (uint16_t)shift;
    __builtin_memcpy(flow->sizes + i, &bins, sizeof bins);
  }
}

float spread(const struct Flow *flow) {
  Floats4 sum = {0}, squares = {0};
  for (int i = 0; i < WINDOW; i += 4) {
    Ints4 gaps = {flow->gaps[i], flow->gaps[i + 1], flow->gaps[i + 2], flow->gaps[i + 3]};
    Floats4 values = __builtin_convertvector(gaps, Floats4);
    sum += values;
    squares += values * values;
  }
  float mean = (sum[0] + sum[1] + sum[2] + sum[3]) / WINDOW;
  return (squares[0] + squares[1] + squares[2] + squares[3]) / WINDOW - mean * mean;
}

void mergeSizes(uint16_t *restrict into, const uint16_t *restrict from, size_t count) {
  for (size_t i = 0; i < count; i++) {
    uint32_t sum = into[i] + from[i];
    into[i] = sum > UINT16_MAX ? UINT16_MAX : (uint16_t)sum;
  }
}

static size_t putVarint(uint8_t *out, uint64_t value) {
  size_t size = 0;
  for (; value > 127; value >>= 7) out[size++] = (uint8_t)(value | 128);
  out[size++] = (uint8_t)value;
  return size;
}

void exportFlow(const struct Flow *flow) {
  uint8_t record[160];
  uint64_t duration = flow->last - flow->first;
  size_t size = putVarint(record, (uint64_t)__builtin_bswap32(flow->key.from) << 32 | flow->key.to);
  size += putVarint(record + size, flow->bytes);
  size += putVarint(record + size, duration ? flow->bytes * 8000 / duration : 0);
  size += putVarint(record + size, (uint64_t)(spread(flow) + flow->jitter));
  for (int i = 0; i < BINS; i++)
    if (flow->sizes[i]) size += putVarint(record + size, (uint64_t)flow->sizes[i] << 4 | (unsigned)i);
  emit(record, size);
}

static enum State advance(enum State state, unsigned flags) {
  if (flags & 4) return CLOSED;
  switch (state) {
  case NEW: return flags & 2 ? OPENING : OPEN;
  case OPENING: return flags & 16 ? OPEN : OPENING;
  case OPEN: return flags & 1 ? CLOSING : OPEN;
  case CLOSING: return flags & 1 ? CLOSED : CLOSING;
  default: return CLOSED;
  }
}

struct Flow *find(struct Table *table, const struct Key *key, uint64_t now) {
  struct Flow *chain = table->flows[hashKey(key, table->seed)], *oldest = chain;
  for (struct Flow *flow = chain; flow < chain + CHAIN; flow++) {
    if (flow->packets && sameKey(&flow->key, key)) return flow;
    if (flow->last < oldest->last) oldest = flow;
  }
  if (oldest->packets) {
    exportFlow(oldest);
    table->evictions++;
  }
  *oldest = (struct Flow){.key = *key, .first = now, .last = now};
  return oldest;
}

void account(struct Table *table, const uint8_t *packet, size_t size, uint64_t now) {
  struct Key key;
  unsigned flags;
  if (!parse(packet, size, &key, &flags)) {
    __atomic_fetch_add(&table->malformed, 1, __ATOMIC_RELAXED);
    return;
  }
  struct Flow *flow = find(table, &key, now);
  int64_t gap = (int64_t)(now - flow->last);
  int16_t before = flow->gaps[(flow->packets + WINDOW - 1) % WINDOW];
  int16_t clipped = flow->gaps[flow->packets++ % WINDOW] = gap > INT16_MAX ? INT16_MAX : (int16_t)gap;
  flow->jitter += (__builtin_abs(clipped - before) - flow->jitter) / 16;
  flow->sizes[31 - __builtin_clz((unsigned)size | 1) & (BINS - 1)]++;
  flow->bytes += size;
  flow->last = now;
  flow->flags |= flags;
  flow->sampled |= countUnprintable(packet, size) * 4 < size;
  if (key.protocol == TCP && (flow->state = advance(flow->state, flags)) == CLOSED) {
    exportFlow(flow);
    flow->packets = 0;
  }
}

void sweep(struct Table *table, uint64_t now, uint64_t idle, uint16_t totals[BINS]) {
  for (int bucket = 0; bucket < BUCKETS; bucket++)
    for (int i = 0; i < CHAIN; i++) {
      struct Flow *flow = &table->flows[bucket][i];
      if (!flow->packets) continue;
      mergeSizes(totals, flow->sizes, BINS);
      if (now - flow->last > idle) {
        exportFlow(flow);
        flow->packets = 0;
      } else {
        decay(flow, 3);
      }
    }
}
