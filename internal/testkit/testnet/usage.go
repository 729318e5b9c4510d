package testnet

import "time"

// CPU waits for the process to end, and returns the processor time that it and its children took.
func (p *Process) CPU() time.Duration {
	p.ExitStatus()
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}
