package main

import (
	"log/slog"
	"os"

	golog "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/gologshim"
)

// silenceLibraries keeps libp2p and its DHT off standard error, unless GOLOG_LOG_LEVEL
// asks for their logs. These settings hold for the whole process, so package node leaves
// them to its program.
func silenceLibraries() {
	if os.Getenv("GOLOG_LOG_LEVEL") == "" {
		gologshim.SetDefaultHandler(slog.DiscardHandler)
		golog.SetAllLoggers(golog.LevelFatal)
	}
	// A game's traffic fits the smallest UDP buffer, and quic-go has no other switch for its warning.
	_ = os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true") // at worst the warning shows
}
