package measure

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// retroArchSettings leave the timing of netplay at its defaults, which are rollback
// with no input delay.
const retroArchSettings = `
# No screen, sound or desktop. A timer paces the frames, at the core's own rate.
video_driver = "null"
audio_driver = "null"
audio_enable = "false"
input_driver = "null"
input_joypad_driver = "null"
menu_driver = "null"
midi_driver = "null"
gamemode_enable = "false"
suspend_screensaver_enable = "false"
pause_nonactive = "false"
vrr_runloop_enable = "true"

# Nothing is announced, mapped or downloaded.
netplay_public_announce = "false"
netplay_nat_traversal = "false"
netplay_use_mitm_server = "false"
core_updater_buildbot_cores_url = ""
core_updater_buildbot_assets_url = ""

# By default a host takes three guests, and a game has five pads.
netplay_max_connections = "7"
input_max_users = "8"

network_remote_enable = "true"
network_remote_enable_user_p1 = "true"
config_save_on_exit = "false"
core_info_cache_enable = "false"
`

// coreInfo is what RetroArch must be told of a core before it allows netplay.
const coreInfo = `savestate = "true"
savestate_features = "deterministic"
`

func retroArchPath(b testing.TB) string {
	path, err := exec.LookPath("retroarch")
	if err != nil {
		b.Skipf("the comparison needs Debian's retroarch: %v", err)
	}
	return path
}

// retroArch is a product with a network gamepad for each player.
func retroArch(m *match, players int) {
	for i := range players {
		m.addRetroArch("", m.netplayRole())
		startHand(m.b, m.net.Host(i), i)
	}
}

// netplayRole is the flag by which the next player hosts or joins.
func (m *match) netplayRole() string {
	if len(m.players) == 0 {
		return "--host"
	}
	return "--connect=" + m.net.Host(0).Addr().String()
}

// addRetroArch starts the next player, with some more settings and flags.
func (m *match) addRetroArch(settings string, flags ...string) {
	host := m.net.Host(len(m.players))
	info := m.write(strings.TrimSuffix(filepath.Base(m.core), ".so")+".info", coreInfo)
	config := m.write("retroarch.cfg", fmt.Sprintf("%s%slibretro_directory = %q\nlibretro_info_path = %q\nnetplay_request_device_p%d = \"true\"\n",
		retroArchSettings, settings, filepath.Dir(m.core), filepath.Dir(info), len(m.players)+1))
	cmd := host.Command(retroArchPath(m.b), append(flags, "--config", config, "--libretro", m.core, m.game)...)
	cmd.Env = []string{"HOME=" + host.Home()} // and so no way to the user's display or bus
	m.add(cmd)
	// A guest tries only once, and the host listens before its first frame.
	m.await(func(tracks []track) error {
		if len(tracks[0].fresh) == 0 {
			return fmt.Errorf("%w: RetroArch has run no frame", errEarly)
		}
		return nil
	})
}
