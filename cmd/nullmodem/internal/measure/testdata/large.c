/* The stopwatch core with MEGABYTES of work memory, all of which is in its state. Each
 * frame fills the next 64th of it with noise that depends on every pad so far. */
#define retro_run stopwatch_run
#define retro_serialize_size stopwatch_serialize_size
#define retro_serialize stopwatch_serialize
#define retro_unserialize stopwatch_unserialize
#define retro_get_memory_data stopwatch_get_memory_data
#define retro_get_memory_size stopwatch_get_memory_size
#include "stopwatch.c"
#undef retro_run
#undef retro_serialize_size
#undef retro_serialize
#undef retro_unserialize
#undef retro_get_memory_data
#undef retro_get_memory_size

enum { PARTS = 64, WORDS = (MEGABYTES << 20) / PARTS / sizeof(uint64_t) };

static uint64_t memory[PARTS][WORDS];

void retro_run(void) {
	stopwatch_run();
	uint64_t *part = memory[ram.frame % PARTS], seed = ram.history + ram.frame * WORDS;
	for (int i = 0; i < WORDS; i++) part[i] = (part[i] >> 7 ^ (seed + i)) * 0x9e3779b97f4a7c15;
}

size_t retro_serialize_size(void) { return sizeof memory + stopwatch_serialize_size(); }

bool retro_serialize(void *data, size_t size) {
	return size >= sizeof memory && memcpy(data, memory, sizeof memory) && stopwatch_serialize((char *)data + sizeof memory, size - sizeof memory);
}

bool retro_unserialize(const void *data, size_t size) {
	return size >= sizeof memory && memcpy(memory, data, sizeof memory) && stopwatch_unserialize((const char *)data + sizeof memory, size - sizeof memory);
}

void *retro_get_memory_data(unsigned id) { return id == RETRO_MEMORY_SYSTEM_RAM ? memory : NULL; }
size_t retro_get_memory_size(unsigned id) { return retro_get_memory_data(id) ? sizeof memory : 0; }
