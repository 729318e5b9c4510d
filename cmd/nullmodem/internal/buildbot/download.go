package buildbot

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// maxSilence is how long a server may send nothing before its download is given up.
const maxSilence = 30 * time.Second

// Progress is told how many of a download's bytes have arrived. The total is 0 if it is not known.
type Progress func(done, total int64)

var client = &http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
	if len(earlier) >= 10 {
		return errors.New("the server redirects without end")
	}
	if earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("the server redirects to an address that is not encrypted")
	}
	return nil
}}

// download copies a file of at most limit bytes from a server. progress may be nil.
func download(ctx context.Context, address string, to io.Writer, limit int64, progress Progress) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(fmt.Errorf("the server sent nothing for %v", maxSilence)) })
	defer silence.Stop()
	err := copyBody(ctx, address, to, limit, func(done, total int64) {
		silence.Reset(maxSilence)
		if progress != nil {
			progress(done, total)
		}
	})
	if err == nil {
		return nil
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return fmt.Errorf("cannot download %s: %w. Nothing was changed", address, cmp.Or(context.Cause(ctx), err))
}

func copyBody(ctx context.Context, address string, to io.Writer, limit int64, progress Progress) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	tooLarge := fmt.Errorf("it is larger than the limit of %d bytes", limit)
	if response.ContentLength > limit {
		return tooLarge
	}
	size, err := io.Copy(&counter{to: to, total: max(response.ContentLength, 0), progress: progress}, io.LimitReader(response.Body, limit+1))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("it was cut off after %d bytes", size)
	case size > limit:
		return tooLarge
	}
	return err
}

// counter reports the progress of what is written through it.
type counter struct {
	to          io.Writer
	done, total int64
	progress    Progress
}

func (c *counter) Write(data []byte) (int, error) {
	c.done += int64(len(data))
	c.progress(c.done, c.total)
	return c.to.Write(data)
}

// unpack copies a file of at most limit bytes from a zip. Package zip fails on a file that
// is longer than its header says.
func unpack(archive *zip.Reader, name string, to io.Writer, limit int64) error {
	file, err := archive.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < 0 || info.Size() > limit {
		return fmt.Errorf("%s would unpack to more than the limit of %d bytes", name, limit)
	}
	_, err = io.Copy(to, file)
	return err
}
