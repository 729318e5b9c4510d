/* A core with a netpacket link, which checks what arrives and shows it as text in its RAM.
 * Its game is a text: each word in it turns on a behaviour.
 *
 * Each frame it broadcasts one numbered packet of each kind, and once a large one.
 *   quiet   It does not.
 *   pair    It admits one client, and tells its player of one that it refuses.
 *   greet   It sends "hello" to a client while it admits it.
 *   block   In each frame it sends "ping" to the host, and polls until "pong" or the stop.
 *   other   It speaks another version of the protocol.
 *   none    It has no link. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { RELIABLE = 1, UNSEQUENCED = 2, FLUSH = 4, ALL = 0xFFFF, CLIENTS = 8, LARGEST = 65536 };

static bool (*env)(unsigned, void *);
static void (*video)(const void *, unsigned, unsigned, size_t);
static void (*send)(int, const void *, size_t, uint16_t);
static void (*poll_receive)(void);

static char game[64], ram[1024];
/* The save counts the reliable packets that have come from each client. */
static uint32_t battery[CLIENTS];
static struct { char log[512]; uint32_t frame, errors, polls, pongs, large, got[3], last[CLIENTS]; } s;
static int self = -1, clients;
static uint32_t number;
static bool polling;

static bool has(const char *word) { return strstr(game, word); }

static void note(const char *what, int client) {
    size_t used = strlen(s.log);
    snprintf(s.log + used, sizeof s.log - used, "%s%d ", what, client);
}

static void on_start(uint16_t client, void *send_function, void *poll_function) {
    s.errors += polling || self >= 0;
    self = client, clients = number = 0, send = send_function, poll_receive = poll_function;
    memset(s.last, 0, sizeof s.last);
    note("start", client);
}

static void on_stop(void) {
    note("stop", self);
    self = -1;
}

static void on_poll(void) { s.polls++; }

static bool on_connected(uint16_t client) {
    s.errors += polling || self != 0;
    bool admits = !has("pair") || clients == 0;
    if (has("greet")) send(RELIABLE | FLUSH, "hello", 5, client);
    note(admits ? "connected" : "refused", client);
    if (!admits) env(6, &(struct { const char *text; unsigned frames; }){"full"});
    clients += admits;
    return admits;
}

static void on_disconnected(uint16_t client) {
    s.errors += polling || self != 0;
    clients--;
    note("disconnected", client);
}

/* A numbered packet is its flags, its sender and its frame, and then bytes that follow from those. */
static void on_receive(const void *data, size_t size, uint16_t client) {
    const uint32_t *words = data;
    s.errors += self < 0 || client == self || client >= CLIENTS || (uintptr_t)data % 8;
    if (size == 4 && !memcmp(data, "ping", 4)) send(RELIABLE | FLUSH, "pong", 4, client);
    if (size == 4 && !memcmp(data, "pong", 4)) s.pongs += polling;
    if (size == 5) note("hello", client);
    if (size < 12 || client >= CLIENTS) return;
    s.errors += words[1] != client;
    for (size_t i = 12; i < size; i++) s.errors += ((const uint8_t *)data)[i] != (uint8_t)(i + words[2]);
    s.got[words[0] % 3]++, s.large += size == LARGEST;
    /* A sender's first frame since it started is 1, so a number that was somebody else's begins again. */
    if (words[0] == RELIABLE) {
        s.errors += s.last[client] && words[2] != 1 && words[2] != s.last[client] + 1;
        s.last[client] = words[2], battery[client]++;
    } else if (words[0] != UNSEQUENCED) {
        s.errors += s.last[client] && words[2] != s.last[client];
    }
}

static void broadcast(uint32_t flags, uint32_t number, size_t size) {
    static uint32_t packet[LARGEST / 4];
    packet[0] = flags, packet[1] = self, packet[2] = number;
    for (size_t i = 12; i < size; i++) ((uint8_t *)packet)[i] = i + number;
    send(flags, packet, size, ALL);
}

void retro_run(void) {
    number++;
    if (self >= 0 && !has("quiet")) {
        broadcast(RELIABLE, number, number == 25 ? LARGEST : 40);
        broadcast(0, number, 20);
        broadcast(UNSEQUENCED, number, 20);
    }
    if (self > 0 && has("block")) {
        uint32_t before = s.pongs;
        send(RELIABLE, "ping", 4, 0);
        send(FLUSH, NULL, 0, 0);
        for (polling = true; self > 0 && s.pongs == before;) poll_receive();
        polling = false;
    }
    s.frame++;
    memset(ram, 0, sizeof ram);
    snprintf(ram, sizeof ram, "%serrors=%u polls=%u pongs=%u large=%u reliable=%u sequenced=%u unsequenced=%u",
             s.log, s.errors, s.polls, s.pongs, s.large, s.got[RELIABLE], s.got[0], s.got[UNSEQUENCED]);
    uint16_t pixels[4] = {self < 0 ? 0x7C00 : 0x03E0};
    video(pixels, 2, 2, 4);
}

bool retro_load_game(const struct { const char *path; const char *data; size_t size; } *content) {
    memcpy(game, content->data, content->size < sizeof game ? content->size : sizeof game - 1);
    const void *callbacks[] = {on_start, on_receive, on_stop, on_poll, on_connected, on_disconnected, has("other") ? "two" : "one"};
    return has("none") || env(78, callbacks);
}

void retro_get_system_info(struct { const char *name, *version, *extensions; bool path, archive; } *info) {
    info->name = "Netpacket", info->version = "1", info->extensions = "net|gba";
}

void retro_get_system_av_info(struct { unsigned w, h, max_w, max_h; float aspect; double fps, rate; } *av) {
    av->w = av->h = av->max_w = av->max_h = 2, av->fps = 60, av->rate = 0;
}

void *retro_get_memory_data(unsigned id) { return id == 0 ? (void *)battery : id == 2 ? ram : NULL; }
size_t retro_get_memory_size(unsigned id) { return id == 0 ? sizeof battery : id == 2 ? sizeof ram : 0; }
size_t retro_serialize_size(void) { return sizeof s; }
bool retro_serialize(void *data, size_t size) { return memcpy(data, &s, sizeof s); }
bool retro_unserialize(const void *data, size_t size) { return memcpy(&s, data, sizeof s); }
unsigned retro_api_version(void) { return 1; }
void retro_set_environment(void *f) { env = f; }
void retro_set_video_refresh(void *f) { video = f; }
void retro_set_audio_sample(void *f) {}
void retro_set_audio_sample_batch(void *f) {}
void retro_set_input_poll(void *f) {}
void retro_set_input_state(void *f) {}
void retro_set_controller_port_device(unsigned port, unsigned device) {}
void retro_init(void) {}
void retro_deinit(void) {}
void retro_reset(void) {}
void retro_unload_game(void) {}
