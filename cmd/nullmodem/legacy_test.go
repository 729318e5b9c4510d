package main

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// probeForLobbies broadcasts as a frontend does, so many times, and reads an answer
// each time. It returns the different ones.
func probeForLobbies(t *testing.T, from *testnet.Host, rounds int) map[string]bool {
	t.Helper()
	var conn *net.UDPConn
	var err error
	if from.Do(func() { conn, err = net.ListenUDP("udp4", nil) }); err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	answers := map[string]bool{}
	for range rounds {
		if _, err := conn.WriteToUDP([]byte{1}, &net.UDPAddr{IP: net.IPv4bcast, Port: 45000}); err != nil {
			t.Fatal(err)
		}
		answer := make([]byte, 1024)
		n, err := conn.Read(answer)
		if err != nil {
			t.Fatal(err)
		}
		answers[string(answer[:n])] = true
	}
	return answers
}

func TestFrontendsFindTheLobbyThatIsMeantForThem(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 3)
	const rounds = 50
	want := func(from int, answer string) {
		t.Helper()
		if got := probeForLobbies(t, lan.Host(from), rounds); len(got) != 1 || !got[answer] {
			t.Errorf("host %d was answered %v, want only %s", from, got, answer)
		}
	}
	if url := lan.Host(0).Nullmodem().Wait("ready").Text("lobby"); url != "ws://127.0.0.1:45000" {
		t.Errorf("the lobby is at %q", url)
	}
	want(0, `{"nullmodem":"ws://127.0.0.1:45000"}`)
	lan.Host(1).Nullmodem("--lobby", "0.0.0.0").Wait("ready")
	want(1, `{"nullmodem (p1)":"ws://127.0.0.1:45000"}`)
	want(2, `{"nullmodem (p1)":"ws://10.77.0.2:45000"}`)
}

func TestOnlyOneNodeHasTheLobbysPort(t *testing.T) {
	t.Parallel()
	h := testnet.Offline(t)
	h.Nullmodem().Wait("ready")
	for _, test := range []struct {
		args           []string
		lobby, warning string
	}{
		{nil, "", ""}, // a guest
		{[]string{"--lobby", "Off", "--home", t.TempDir()}, "", ""},
		{[]string{"--home", t.TempDir()}, "", "address already in use"},
		{[]string{"--lobby", "127.0.0.1:46000"}, "ws://127.0.0.1:46000", "http://127.0.0.1:46000/servers.json"},
	} {
		p := h.Nullmodem(test.args...)
		lobby, warning := p.Wait("ready").Text("lobby"), ""
		for _, e := range p.Events("warning") {
			warning += e.Text("text")
		}
		if lobby != test.lobby || !strings.Contains(warning, test.warning) || test.warning == "" && warning != "" {
			t.Errorf("%q has the lobby %q and warns %q, want %q and %q", test.args, lobby, warning, test.lobby, test.warning)
		}
	}
	for _, test := range []struct {
		flag, value, cause string
		status             int
	}{
		{"--lobby", "127.0.0.1:46000", "address already in use", 1},
		{"--lobby", "45000", "is no address", 2},
		{"--auth", "hunter2", "EMULATOR=SECRET", 2},
	} {
		p := h.Nullmodem(test.flag, test.value)
		if status := p.ExitStatus(); status != test.status || !strings.Contains(p.Stderr(), test.cause) || strings.Contains(p.Stderr(), "hunter2") {
			t.Errorf("%s %s ended with %d and %q, want %d and %q", test.flag, test.value, status, p.Stderr(), test.status, test.cause)
		}
	}
}
