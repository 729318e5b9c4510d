/* A libretro core that notes when each frame is run, and on which pads. Its game
 * file is ignored. Each run appends a struct lap to the file named by STOPWATCH.
 * It asks for 60 frames a second, or for STOPWATCH_RATE. */
#include <string.h>

#include "lap.h"

enum { SIDE = 8 };

static struct {
	uint64_t frame, history; /* history is a digest of every pad so far */
} ram;
static retro_input_poll_t poll;
static retro_input_state_t held;
static retro_video_refresh_t show;

void retro_run(void) {
	static const uint16_t picture[SIDE * SIDE];
	struct lap lap = {.frame = ram.frame++};
	poll();
	for (int port = 0; port < PORTS; port++) {
		lap.pads[port] = pad_of(held, port);
		lap.history = ram.history = ram.history * 65599 + lap.pads[port];
	}
	write_lap(lap);
	show(picture, SIDE, SIDE, SIDE * sizeof *picture);
}

bool retro_load_game(const struct retro_game_info *game) { return true; }

void retro_get_system_info(struct retro_system_info *info) {
	*info = (struct retro_system_info){.library_name = "stopwatch", .library_version = "1", .valid_extensions = "lap"};
}

void retro_get_system_av_info(struct retro_system_av_info *info) {
	const char *rate = getenv("STOPWATCH_RATE");
	*info = (struct retro_system_av_info){.geometry = {SIDE, SIDE, SIDE, SIDE, 1}, .timing = {rate ? atof(rate) : 60, 48000}};
}

size_t retro_serialize_size(void) { return sizeof ram; }
bool retro_serialize(void *data, size_t size) { return size >= sizeof ram && memcpy(data, &ram, sizeof ram); }
bool retro_unserialize(const void *data, size_t size) { return size >= sizeof ram && memcpy(&ram, data, sizeof ram); }
void *retro_get_memory_data(unsigned id) { return id == RETRO_MEMORY_SYSTEM_RAM ? &ram : NULL; }
size_t retro_get_memory_size(unsigned id) { return retro_get_memory_data(id) ? sizeof ram : 0; }
void retro_set_input_poll(retro_input_poll_t callback) { poll = callback; }
void retro_set_input_state(retro_input_state_t callback) { held = callback; }
void retro_set_video_refresh(retro_video_refresh_t callback) { show = callback; }
unsigned retro_api_version(void) { return RETRO_API_VERSION; }
unsigned retro_get_region(void) { return RETRO_REGION_NTSC; }
bool retro_load_game_special(unsigned type, const struct retro_game_info *games, size_t count) { return false; }

void retro_set_environment(retro_environment_t callback) {}
void retro_set_audio_sample(retro_audio_sample_t callback) {}
void retro_set_audio_sample_batch(retro_audio_sample_batch_t callback) {}
void retro_set_controller_port_device(unsigned port, unsigned device) {}
void retro_cheat_set(unsigned index, bool enabled, const char *code) {}
void retro_cheat_reset(void) {}
void retro_init(void) {}
void retro_reset(void) {}
void retro_unload_game(void) {}
void retro_deinit(void) {}
