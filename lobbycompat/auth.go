package lobbycompat

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strconv"
	"strings"
	"time"
)

const (
	// maxSkew is how far authTime may be from this machine's clock.
	maxSkew     = 15 * time.Minute
	maxEmulator = 64
)

// introduce checks a request's version, emulator and auth.
func (f *frontend) introduce(q *request) error {
	switch {
	case q.Version != apiVersion:
		return refuse(mismatch, "The emulator speaks netplay version %d, and nullmodem speaks %d.", q.Version, apiVersion)
	case q.Emulator == "" || len(q.Emulator) > maxEmulator || q.Emulator != plain(q.Emulator):
		return refuse(badEmulator, "The emulator's name must be plain text of 1 to %d bytes.", maxEmulator)
	}
	if secrets := f.server.config.Auth; len(secrets) > 0 {
		if err := checkAuth(q, secrets); err != nil {
			return err
		}
	}
	f.introduced = true
	return nil
}

func checkAuth(q *request, secrets map[string]string) error {
	millis, err := strconv.ParseInt(q.AuthTime, 10, 64)
	if err != nil || time.Since(time.UnixMilli(millis)).Abs() > maxSkew {
		return refuse(badAuth, "This lobby needs authentication, and a clock within %.0f minutes of its own.", maxSkew.Minutes())
	}
	for emulator, secret := range secrets {
		sum := sha256.Sum256([]byte(q.AuthTime + secret))
		if strings.EqualFold(emulator, q.Emulator) && subtle.ConstantTimeCompare([]byte(hex.EncodeToString(sum[:])), []byte(q.Auth)) == 1 {
			return nil
		}
	}
	return refuse(badAuth, "This lobby does not accept the authentication of %s.", q.Emulator)
}

// checkIntroduced stands in for introduce in a request that carries no auth.
func (f *frontend) checkIntroduced() error {
	if !f.introduced && len(f.server.config.Auth) > 0 {
		return refuse(badAuth, "This lobby needs authentication.")
	}
	return nil
}
