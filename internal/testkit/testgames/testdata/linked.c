/* A core that runs one console, or two as a subsystem. It has no processor: each console
 * does what the cartridge of testgames.Trader does. Its numbers for the subsystem and the
 * memories are no real core's, so a frontend must read them from its description. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#ifndef IDENT
#define IDENT "toy_link_2p"
#endif

enum { SUBSYSTEM = 0x777, SAVE_1 = 0x500, SAVE_2 = 0x900, WIDTH = 16, HEIGHT = 14 };
enum { B = 1 << 0, UP = 1 << 4, A = 1 << 8 };

static struct console {
    uint8_t save[128];
    struct { uint8_t item, trades, chatter, hours, presses, save_in; uint16_t pad; uint32_t noise; } ram;
    uint8_t edition, on;
} consoles[2];
static unsigned count;

static bool (*env)(unsigned, void *);
static void (*video)(const void *, unsigned, unsigned, size_t);
static int16_t (*input)(unsigned, unsigned, unsigned, unsigned);

struct game { const char *path; const uint8_t *data; size_t size; const char *meta; };

static bool load(const struct game *games, unsigned n) {
    for (count = 0; count < n; count++) {
        if (games[count].size < 0x150) return false;
        consoles[count].edition = games[count].data[0x14C];
        consoles[count].ram.noise = getpid(); /* real RAM differs at each switching on */
    }
    return true;
}

bool retro_load_game(const struct game *game) { return load(game, 1); }
bool retro_load_game_special(unsigned id, const struct game *games, size_t n) { return id == SUBSYSTEM && n == 2 && load(games, 2); }

static void run(unsigned port) {
    struct console *c = &consoles[port], *other = &consoles[!port];
    uint16_t pad = input(port, 1, 0, 256), pressed = pad & ~c->ram.pad;
    c->ram.pad = pad;
    if (!c->on++) {
        bool saved = c->save[0] == 'T';
        c->ram.item = saved ? c->save[1] : c->edition, c->ram.trades = saved ? c->save[2] : 0;
    }
    c->on = 1;
    if (c->ram.save_in && !--c->ram.save_in) c->save[0] = 'T', c->save[1] = c->ram.item, c->save[2] = c->ram.trades;
    if (pressed & UP) c->ram.presses++;
    if (count < 2 || !other->on) return;
    if (pad & B) {
        other->ram.chatter = other->ram.chatter * 3 + c->ram.chatter++ + 1;
    } else if (pressed & A) {
        uint8_t item = c->ram.item;
        c->ram.item = other->ram.item, other->ram.item = item;
        c->ram.trades++, other->ram.trades++;
        c->ram.save_in = 2, other->ram.save_in = 9; /* games do not save in the same frame */
    }
}

/* The screens are one above the other. Each is red for item 1, and blue for item 2. */
void retro_run(void) {
    static uint16_t picture[2][WIDTH * HEIGHT];
    for (unsigned port = 0; port < count; port++) run(port);
    for (unsigned port = 0; port < count; port++)
        for (unsigned i = 0; i < WIDTH * HEIGHT; i++) picture[port][i] = consoles[port].ram.item == 1 ? 0x7c00 : 0x1f;
    video(picture, WIDTH, HEIGHT * count, 2 * WIDTH);
}

void retro_set_environment(void *f) {
    static struct { const char *extension; unsigned id; } saves[] = {{"srm", SAVE_1}, {"srm", SAVE_2}};
    static struct { const char *title, *extensions; bool path, block, required; void *memory; unsigned n; }
        games[] = {{"First", "gb", false, false, true, &saves[0], 1}, {"Second", "gb", false, false, true, &saves[1], 1}};
    static struct { const char *title, *ident; void *games; unsigned n, id; }
        subsystems[] = {{"An add-on", "add_on", games, 2, 1}, {"Two consoles", IDENT, games, 2, SUBSYSTEM}, {0}};
    env = f;
    env(34, subsystems);
}

void *retro_get_memory_data(unsigned id) {
    if (count == 1) return id == 0 ? consoles[0].save : id == 2 ? (void *)&consoles[0].ram : NULL;
    return id == SAVE_1 ? consoles[0].save : id == SAVE_2 ? consoles[1].save : NULL;
}
size_t retro_get_memory_size(unsigned id) {
    return !retro_get_memory_data(id) ? 0 : id == 2 ? sizeof consoles[0].ram : sizeof consoles[0].save;
}

size_t retro_serialize_size(void) { return count * sizeof *consoles; }
bool retro_serialize(void *to, size_t size) { return size == retro_serialize_size() && memcpy(to, consoles, size); }
bool retro_unserialize(const void *from, size_t size) { return size == retro_serialize_size() && memcpy(consoles, from, size); }

void retro_get_system_info(struct { const char *name, *version, *extensions; bool path, block; } *info) {
    info->name = "Linked", info->version = "1", info->extensions = "gb";
}
void retro_get_system_av_info(struct { unsigned w, h, max_w, max_h; float aspect; double fps, rate; } *info) {
    info->w = info->max_w = WIDTH, info->h = info->max_h = HEIGHT * count, info->fps = 60;
}
void retro_reset(void) { consoles[0].on = consoles[1].on = 0; }
void retro_set_video_refresh(void *f) { video = f; }
void retro_set_input_state(void *f) { input = f; }
void retro_set_audio_sample(void *f) {}
void retro_set_audio_sample_batch(void *f) {}
void retro_set_input_poll(void *f) {}
void retro_set_controller_port_device(unsigned port, unsigned id) {}
unsigned retro_api_version(void) { return 1; }
void retro_unload_game(void) {}
void retro_init(void) {}
void retro_deinit(void) {}
