/* A libretro core that is linked against another and runs that one, but notes each picture as a
 * lap. The first pad there has A down if the picture is white. The second is the second player's. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "lap.h"

static retro_video_refresh_t show;
static retro_input_state_t held;

static void note(const void *pixels, unsigned width, unsigned height, size_t pitch) {
	static int64_t pictures;
	if (pixels) {
		struct lap lap = {.frame = pictures++, .pads[1] = pad_of(held, 1)};
		if (((const uint8_t *)pixels)[height / 2 * pitch + pitch / 2] > 128) lap.pads[0] = 1 << RETRO_DEVICE_ID_JOYPAD_A;
		write_lap(lap);
	}
	show(pixels, width, height, pitch);
}

void retro_set_video_refresh(retro_video_refresh_t callback) {
	show = callback;
	((void (*)(retro_video_refresh_t))dlsym(RTLD_NEXT, __func__))(note);
}

void retro_set_input_state(retro_input_state_t callback) {
	held = callback;
	((void (*)(retro_input_state_t))dlsym(RTLD_NEXT, __func__))(callback);
}
