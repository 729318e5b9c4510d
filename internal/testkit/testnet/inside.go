package testnet

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// insideVariable names the test that a child process was started for.
const insideVariable = "NULLMODEM_TEST_INSIDE"

// Inside runs the test again in a process that is wholly inside a LAN of one
// host, where any goroutine may use multicast. It returns true in that process.
// In the first it returns false, having taken on the other's outcome:
//
//	if !testnet.Inside(t) {
//		return
//	}
func Inside(t *testing.T) bool {
	t.Helper()
	return rerun(t, func() *Host { return New(t, 1).Host(0) })
}

// InsideOffline is like Inside, on a host whose only interface is loopback.
func InsideOffline(t *testing.T) bool {
	t.Helper()
	return rerun(t, func() *Host { return Offline(t) })
}

func rerun(t *testing.T, host func() *Host) bool {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		return true
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	args := []string{"-test.v", "-test.run=" + strings.Join(levels, "/"), fmt.Sprint("-test.short=", testing.Short())}
	if deadline, ok := t.Deadline(); ok {
		// The child times out first, since its stacks are the ones worth reading.
		args = append(args, fmt.Sprint("-test.timeout=", time.Until(deadline)*9/10))
	}
	cmd := host().Command(self, args...)
	cmd.Env = append(os.Environ(), insideVariable+"="+t.Name())
	out, err := cmd.CombinedOutput()
	switch log := string(out); {
	case err == nil && strings.Contains(log, "--- SKIP: "+t.Name()):
		t.Skip(log)
	case err == nil && strings.Contains(log, "--- PASS: "+t.Name()+" "):
		t.Log(log)
	default:
		t.Fatalf("the test did not pass in its namespace (%v):\n%s", cmd.ProcessState, log)
	}
	return false
}
