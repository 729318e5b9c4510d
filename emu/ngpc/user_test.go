package ngpc_test

import _ "github.com/nullmodem-net/nullmodem/internal/testkit/testuser" // hides the user's own RetroArch
