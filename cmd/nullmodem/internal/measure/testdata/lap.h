/* The notes that laps.go reads. */
#include <fcntl.h>
#include <libretro-common/libretro.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { PORTS = 8 };

struct lap {
	int64_t nanoseconds, frame;
	uint64_t history;
	uint16_t pads[PORTS];
};

static uint16_t pad_of(retro_input_state_t held, int port) {
	uint16_t pad = 0;
	for (int id = 0; id <= RETRO_DEVICE_ID_JOYPAD_R; id++)
		if (held(port, RETRO_DEVICE_JOYPAD, 0, id)) pad |= 1 << id;
	return pad;
}

/* Appends a lap, with the time now, to the file named by STOPWATCH. */
static void write_lap(struct lap lap) {
	static int file = -1;
	if (file < 0) file = open(getenv("STOPWATCH"), O_WRONLY | O_APPEND);
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	lap.nanoseconds = now.tv_sec * 1000000000LL + now.tv_nsec;
	if (write(file, &lap, sizeof lap) != sizeof lap) abort();
}
