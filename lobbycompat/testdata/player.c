/* A frontend with no screen for mupen64plus's core, and its own input plugin.
 *
 * usage: player ROM FOLDER PORT SEAT POLLS WORK
 *
 * It prints a JSON line for each of the core's netplay errors, one halfway, and one with
 * what the game has read after POLLS polls, and with the stutters since halfway. It plays on
 * until it is killed. Each frame takes WORK microseconds longer, as on a slower machine.
 */
#define M64P_CORE_PROTOTYPES 1
#define M64P_PLUGIN_PROTOTYPES 1
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <mupen64plus/m64p_common.h>
#include <mupen64plus/m64p_config.h>
#include <mupen64plus/m64p_debugger.h>
#include <mupen64plus/m64p_frontend.h>
#include <mupen64plus/m64p_plugin.h>

enum { HISTORY = 0x2000 }; /* where in RDRAM the game writes two pads for each poll */

static const double STUTTER = 1.5 / 60; /* seconds between two polls */

static unsigned seat, polls, wanted, work, stutters;

#define MUST(call) \
    do { \
        m64p_error code = call; \
        if (code != M64ERR_SUCCESS) { \
            fprintf(stderr, "%s returned %d\n", #call, code); \
            exit(1); \
        } \
    } while (0)

static void hear(void *context, int level, const char *text)
{
    if (level == M64MSG_ERROR && strstr(text, "Netplay"))
        printf("{\"event\":\"error\",\"text\":\"%s\"}\n", text);
}

void GetKeys(int controller, BUTTONS *keys)
{
    static double last;
    struct timespec time;
    if (work)
        usleep(work);
    clock_gettime(CLOCK_MONOTONIC, &time);
    double now = time.tv_sec + time.tv_nsec / 1e9;
    stutters += polls > wanted / 2 && now - last > STUTTER;
    last = now;

    if (polls == wanted / 2)
        printf("{\"event\":\"halfway\"}\n");
    if (polls == wanted) {
        const unsigned *history = (const unsigned *)DebugMemGetPointer(M64P_DBG_PTR_RDRAM) + HISTORY / 4;
        printf("{\"event\":\"read\",\"stutters\":%u,\"pads\":[", stutters);
        for (unsigned i = 0; i < 2 * wanted; i++)
            printf("%s\"%08x\"", i ? "," : "", __builtin_bswap32(history[i]));
        printf("]}\n");
    }
    keys->Value = (seat + 1) << 28 | (polls++ / 8 + 1);
}

m64p_error PluginGetVersion(m64p_plugin_type *type, int *version, int *api, const char **name, int *abilities)
{
    if (type)
        *type = M64PLUGIN_INPUT;
    if (version)
        *version = 1;
    if (api)
        *api = 0x020100;
    return M64ERR_SUCCESS;
}

void InitiateControllers(CONTROL_INFO info) { info.Controls->Present = 1; }
void ControllerCommand(int controller, unsigned char *command) {}
void ReadController(int controller, unsigned char *command) {}
void SDL_KeyDown(int modifiers, int key) {}
void SDL_KeyUp(int modifiers, int key) {}
int RomOpen(void) { return 1; }
void RomClosed(void) {}

int main(int argc, char **argv)
{
    static char rom[4096];
    FILE *file = argc == 7 ? fopen(argv[1], "rb") : NULL;
    if (!file || fread(rom, sizeof rom, 1, file) != 1)
        return 2;
    seat = atoi(argv[4]), wanted = atoi(argv[5]), work = atoi(argv[6]);
    setlinebuf(stdout);

    /* The cycles of an instruction differ, so the games desync unless player 1's hold for both. */
    int interpreter = 0, off = 0, cycles = 6 + seat;
    unsigned id = 100 + seat;
    m64p_handle core;
    MUST(CoreStartup(0x020001, argv[2], NULL, NULL, hear, NULL, NULL));
    MUST(ConfigOpenSection("Core", &core));
    MUST(ConfigSetParameter(core, "R4300Emulator", M64TYPE_INT, &interpreter));
    MUST(ConfigSetParameter(core, "CountPerOp", M64TYPE_INT, &cycles));
    MUST(ConfigSetParameter(core, "OnScreenDisplay", M64TYPE_BOOL, &off));
    MUST(ConfigSetParameter(core, "GbCameraVideoCaptureBackend1", M64TYPE_STRING, ""));
    MUST(CoreDoCommand(M64CMD_ROM_OPEN, sizeof rom, rom));
    MUST(CoreAttachPlugin(M64PLUGIN_GFX, NULL));
    MUST(CoreAttachPlugin(M64PLUGIN_AUDIO, NULL));
    MUST(CoreAttachPlugin(M64PLUGIN_INPUT, dlopen(NULL, RTLD_NOW)));
    MUST(CoreAttachPlugin(M64PLUGIN_RSP, NULL));
    MUST(CoreDoCommand(M64CMD_NETPLAY_INIT, atoi(argv[3]), "127.0.0.1"));
    MUST(CoreDoCommand(M64CMD_NETPLAY_CONTROL_PLAYER, seat + 1, &id));
    MUST(CoreDoCommand(M64CMD_EXECUTE, 0, NULL));
    return 1;
}
