//go:build !linux

package page

import "net/http"

// sameUser cannot tell here, so a ticket must reach the browser in a private file.
func sameUser(*http.Request) bool { return true }
