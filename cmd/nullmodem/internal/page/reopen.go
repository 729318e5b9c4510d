package page

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// KeyURL is what another program of this user's needs for [OneTimeURL]. It is a secret,
// and no use to a browser.
func (s *Server) KeyURL() string { return s.url(s.guard.key) }

// OneTimeURL asks the server of a [Server.KeyURL] for its [Server.OneTimeURL].
func OneTimeURL(ctx context.Context, keyURL string) (string, error) {
	base, key, _ := strings.Cut(keyURL, "#")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base+"ticket", strings.NewReader(key))
	if err != nil {
		return "", err
	}
	// A bare transport gives the key to no proxy, and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the page answered %s", response.Status)
	}
	ticket, err := io.ReadAll(io.LimitReader(response.Body, maxSecret))
	return base + "#" + string(ticket), err
}
