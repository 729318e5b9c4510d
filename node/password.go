package node

import (
	"github.com/nullmodem-net/nullmodem/internal/door"
)

// ErrAttempts refuses a password, right or not, after too many wrong ones.
var ErrAttempts = door.ErrTooManyAttempts
