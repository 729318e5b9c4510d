/* A libretro core that notes when each frame is run, and on which pads. Its game
 * file is ignored. Each run appends a struct lap to the file named by STOPWATCH. */
#include <fcntl.h>
#include <libretro-common/libretro.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PORTS = 8 };

struct lap {
	int64_t nanoseconds, frame;
	uint16_t pads[PORTS];
};

static uint64_t ram[2]; /* the frame, and a digest of every pad so far */
static retro_input_poll_t poll;
static retro_input_state_t held;
static int laps;

void retro_run(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	struct lap lap = {now.tv_sec * 1000000000LL + now.tv_nsec, ram[0]++};
	poll();
	for (int port = 0; port < PORTS; port++) {
		for (int id = 0; id <= RETRO_DEVICE_ID_JOYPAD_A; id++)
			if (held(port, RETRO_DEVICE_JOYPAD, 0, id)) lap.pads[port] |= 1 << id;
		ram[1] = ram[1] * 31 + lap.pads[port];
	}
	if (write(laps, &lap, sizeof lap) != sizeof lap) abort();
}

bool retro_load_game(const struct retro_game_info *game) {
	laps = open(getenv("STOPWATCH"), O_WRONLY | O_CREAT | O_APPEND, 0600);
	return laps >= 0;
}

void retro_get_system_info(struct retro_system_info *info) {
	*info = (struct retro_system_info){.library_name = "stopwatch", .library_version = "1", .valid_extensions = "lap"};
}

void retro_get_system_av_info(struct retro_system_av_info *info) {
	*info = (struct retro_system_av_info){.geometry = {8, 8, 8, 8, 1}, .timing = {60, 48000}};
}

size_t retro_serialize_size(void) { return sizeof ram; }
bool retro_serialize(void *data, size_t size) { return size == sizeof ram && memcpy(data, ram, size); }
bool retro_unserialize(const void *data, size_t size) { return size == sizeof ram && memcpy(ram, data, size); }
void *retro_get_memory_data(unsigned id) { return id == RETRO_MEMORY_SYSTEM_RAM ? ram : NULL; }
size_t retro_get_memory_size(unsigned id) { return retro_get_memory_data(id) ? sizeof ram : 0; }
void retro_set_input_poll(retro_input_poll_t callback) { poll = callback; }
void retro_set_input_state(retro_input_state_t callback) { held = callback; }
unsigned retro_api_version(void) { return RETRO_API_VERSION; }

void retro_set_environment(retro_environment_t callback) {}
void retro_set_video_refresh(retro_video_refresh_t callback) {}
void retro_set_audio_sample(retro_audio_sample_t callback) {}
void retro_set_audio_sample_batch(retro_audio_sample_batch_t callback) {}
void retro_set_controller_port_device(unsigned port, unsigned device) {}
void retro_init(void) {}
void retro_reset(void) {}
void retro_unload_game(void) {}
void retro_deinit(void) {}
