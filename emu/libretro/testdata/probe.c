/* A core that shows the tests what it was told, and misbehaves on request.
 * Its game is a text: each word in it turns on a behaviour. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef _WIN32
#define SEPARATOR '\\'
void GetLocalTime(uint16_t *), GetSystemTime(uint16_t *);
#else
#define SEPARATOR '/'
#endif

#ifndef NAME
#define NAME "Probe"
#endif
#ifndef OPTIONS
#define OPTIONS /* more pairs, each with its comma */
#endif
#ifndef PORTS
#define PORTS /* likewise, more ports */
#endif
#ifndef EXTENSIONS
#define EXTENSIONS "prb"
#endif
#ifndef WHOLE
#define WHOLE false /* need_fullpath and block_extract */
#endif

static bool (*env)(unsigned, void *);
static void (*video)(const void *, unsigned, unsigned, size_t);
static void (*sample)(int16_t, int16_t);
static size_t (*samples)(const int16_t *, size_t);
static int16_t (*input)(unsigned, unsigned, unsigned, unsigned);
static void (*say)(int, const char *, ...);

static char game[512], ram[512], battery[8], card[64], card_path[1024];
static unsigned unsaved, frame, device, format;
static struct av { unsigned w, h, max_w, max_h; float aspect; double fps, rate; } av = {3, 2, 3, 2, 0, 50, 100};

static bool has(const char *word) { return strstr(game, word); }

static void declare(void) {
    struct pair { const char *a, *b; };
    static struct pair v0[] = {{"probe_speed", "Speed; Slow|Fast"}, OPTIONS {0}};
    static struct { const char *key, *title, *help; struct pair values[128]; const char *fallback; }
        v1[2] = {{"probe_speed", "Speed", "", {{"Fast"}, {"Slow"}}, "Slow"}};
    static struct { const char *key, *title, *rest[4]; struct pair values[128]; const char *fallback; }
        v2[2] = {{"probe_speed", "Speed", {0}, {{"Fast"}, {"Slow"}}, "Slow"}};
    void *all[] = {NULL, v2};
    if (has("v2")) env(67, all); else if (has("v1")) env(53, v1); else env(16, v0);

    static struct { const char *name; unsigned id; } types[] = {{"Pad", 1}, {"Multitap", 257}};
    static struct { void *types; unsigned n; } ports[] = {{types, 1}, {types, 2}, PORTS {0}};
    env(35, ports);
}

/* A drive with three discs, all of it outside the state. */
static bool tray_open;
static unsigned disc;
static bool set_tray(bool open) { return tray_open = open, true; }
static bool get_tray(void) { return tray_open; }
static unsigned get_disc(void) { return disc; }
static bool set_disc(unsigned index) { return tray_open && (disc = index, true); }
static unsigned count_discs(void) { return 3; }
static bool label_disc(unsigned index, char *to, size_t size) { return index && snprintf(to, size, "Act\t%u", index); }

static void offer_drive(void) {
    void *drive[10] = {set_tray, get_tray, get_disc, set_disc, count_discs, [9] = label_disc};
    unsigned version = 0;
    env(has("labels") && env(57, &version) && version >= 1 ? 58 : 13, drive);
}

/* Shows the time in each way that the system has of telling it. */
static void show_clock(void) {
    time_t now, also = time(&now);
    struct tm local = *localtime(&now);
    int n = sprintf(ram, "%lld %lld ", (long long)also, (long long)mktime(&local));
    n += strftime(ram + n, 30, "%Y-%m-%d %w %H:%M:%S", &local);
#ifdef _WIN32
    uint16_t t[8];
    for (int i = 0; i < 2; i++) {
        i ? GetLocalTime(t) : GetSystemTime(t);
        n += sprintf(ram + n, ", %d-%02d-%02d %d %02d:%02d:%02d", t[0], t[1], t[3], t[2], t[4], t[5], t[6]);
    }
#endif
}

/* Shows the first and the hundredth of rand's next numbers. */
static void show_noise(void) {
    int first = rand();
    for (int i = 0; i < 98; i++) rand();
    sprintf(ram, "%d %d", first, rand());
}

bool retro_load_game(const struct { const char *path, *data; size_t size; } *info) {
    env(27, &say);
    if (WHOLE) {
        FILE *f = fopen(info->path, "rb");
        return f && !info->data && fread(ram, 1, 4, f);
    }
    memcpy(game, info->data, info->size < sizeof game ? info->size : sizeof game - 1);
    declare();
    if (has("drive")) offer_drive();
    puts("noise");
    fflush(stdout);
    if (has("gpu")) { char hw[128] = {1}; return env(14, hw); }
    if (has("abort")) abort();
    if (has("refuse")) { say(3, "missing %s %d\n", "bios", 7); return false; }
    if (has("explain")) { struct { const char *text; unsigned rest[6]; } message = {"no disc"}; env(60, &message); return false; }
    if (has("quirks")) {
        uint64_t quirks = 1 << 4 | 1 << 20; /* states that last one session, and a flag of the future */
        env(atoi(strstr(game, "quirks") + 6), &quirks);
        sprintf(ram, "%x", (unsigned)quirks);
    }
    if (has("ask")) {
        struct { const char *key, *value; } absent = {"absent", "stale"};
        char untouched = 7, *dir;
        int known = env(15, &absent), masks = env(0x10000 | 51, &untouched), past = 0;
        env(31, &dir);
        for (int i = strlen(dir); i < 4096; i++) past |= dir[i];
        sprintf(ram, "context=%d variables=%d absent=%d,%d masks=%d,%d past=%d", env(0x10000 | 72, NULL), env(15, NULL),
                known, !absent.value, masks, untouched, past);
    }
    if (has("context")) { int context = -1; env(0x10000 | 72, &context); sprintf(ram, "%d", context); }
    if (has("badset")) say(3, "ROM with name sp-s3.sp1 is required\n");
    if (has("firmware")) { /* it shows the file boot.rom, and needs it unless the game says "spare" */
        const char *dir;
        char path[1024];
        env(9, &dir);
        snprintf(path, sizeof path, "%s/boot.rom", dir);
        FILE *f = fopen(path, "r");
        if (f) fgets(ram, sizeof ram, f), fclose(f); else if (!has("spare")) return false;
    }
    if (has("rotate")) { unsigned turns = atoi(strstr(game, "rotate") + 6); env(1, &turns); }
    if ((format = has("8888") ? 1 : has("565") ? 2 : 0)) env(10, &format);
    if (has("scores")) {
        const char *dir;
        char path[1024];
        env(31, &dir);
        snprintf(path, sizeof path, "%s/scores", dir);
        FILE *f = fopen(path, "a+");
        fputc('x', f);
        rewind(f);
        fgets(ram, sizeof ram, f);
        fclose(f);
    }
    if (has("card")) { /* a file named after the game, read now and added to while A is held */
        const char *dir, *name = strrchr(info->path, SEPARATOR);
        env(31, &dir);
        snprintf(card_path, sizeof card_path, "%s%.*s.card", dir, (int)(strrchr(name, '.') - name), name);
        FILE *f = fopen(card_path, "r");
        if (f) fgets(card, sizeof card, f), fclose(f);
    }
    return true;
}

void retro_run(void) {
    /* Red, green, blue, padding; then white, black, black. */
    static const uint32_t wide[] = {0xff0000, 0xff00, 0xff, 1, 0xffffff, 0, 0};
    static const uint16_t narrow[][7] = {{0x7c00, 0x3e0, 0x1f, 1, 0x7fff}, {0xf800, 0x7e0, 0x1f, 1, 0xffff}};
    if (has("crash")) *(volatile int *)8 = 0;
    while (has("hang")) fflush(stdout);
    if (has("slower") && av.rate == 100) av.rate = 50, env(32, &av);

    struct { const char *key, *value; } speed = {"probe_speed"};
    env(15, &speed);
    snprintf(ram, sizeof ram, "%s %u mask=%d a=%d b=%d axes=%d,%d,%d,%d analog=%d mouse=%d", speed.value, device,
             input(1, 1, 0, 256), input(1, 257, 0, 8), input(1, 1, 0, 0), input(1, 5, 0, 0), input(1, 5, 0, 1),
             input(1, 5, 1, 0), input(1, 5, 1, 1), input(1, 5, 2, 8), input(1, 2, 0, 0) | input(99, 1, 0, 8));

    if (has("outputs")) { int outputs; env(0x10000 | 47, &outputs); memset(ram, 0, sizeof ram), sprintf(ram, "%d", outputs); }
    if (has("dice")) sprintf(ram, "%d", rand());
    if (has("clock")) memset(ram, 0, sizeof ram), show_clock();
    if (has("seed")) srand(strtoul(strstr(game, "seed") + 4, NULL, 16));
    if (has("static")) memset(ram, 0, sizeof ram), show_noise();
    if (has("drive")) memset(ram, 0, sizeof ram), sprintf(ram, tray_open ? "open" : "disc %u", disc);
    if (has("timer")) sprintf(ram, "%u", unsaved++);
    if (input(0, 1, 0, 8)) battery[5]++;
    if (has("card")) memset(ram, 0, sizeof ram), strcpy(ram, card);
    if (has("card") && input(0, 1, 0, 8)) { FILE *f = fopen(card_path, "a"); fputc('+', f), fclose(f); }

    static char picture[sizeof wide];
    if (format == 1) memcpy(picture, wide, sizeof wide); else memcpy(picture, narrow[format / 2], sizeof *narrow);
    video(frame && has("dupe") ? NULL : picture, frame && has("narrow") ? 0 : 3, frame && has("flat") ? 0 : 2, format == 1 ? 16 : 8);
    memset(picture, 0, sizeof picture);
    frame++;
    sample(1, -2);
    if (av.rate == 100) samples((int16_t[]){3, -4}, 1);
}

void retro_get_system_info(struct { const char *name, *version, *exts; bool path, block; } *info) {
    info->name = NAME, info->version = "1", info->exts = WHOLE ? "prb|zip" : EXTENSIONS;
    info->path = info->block = WHOLE;
}
void retro_get_system_av_info(struct av *info) { *info = av; }
size_t retro_serialize_size(void) { return has("badset") ? 0 : sizeof ram; }
bool retro_serialize(void *to, size_t size) { return !has("stateless") && memcpy(to, ram, size); }
bool retro_unserialize(const void *from, size_t size) { return unsaved = 0, size == sizeof ram && strcmp(from, "foreign") && memcpy(ram, from, size); }
void *retro_get_memory_data(unsigned id) { return id == 2 ? ram : id == 0 ? battery : NULL; }
size_t retro_get_memory_size(unsigned id) {
    size_t size = id == 2 ? sizeof ram : id == 0 && has("trim") ? sizeof battery : 0;
    while (id == 0 && frame && size && !battery[size - 1]) size--;
    return size;
}
void retro_set_controller_port_device(unsigned port, unsigned id) { if (port == 1) device = id; }
void retro_set_environment(void *f) { env = f; }
void retro_set_video_refresh(void *f) { video = f; }
void retro_set_audio_sample(void *f) { sample = f; }
void retro_set_audio_sample_batch(void *f) { samples = f; }
void retro_set_input_state(void *f) { input = f; }
void retro_set_input_poll(void *f) {}
unsigned retro_api_version(void) { return 1; }
void retro_reset(void) { if (has("foreign")) strcpy(ram, "foreign"); if (has("dice")) sprintf(ram, "%d", rand()); }
void retro_unload_game(void) {}
void retro_init(void) {}
void retro_deinit(void) {}
