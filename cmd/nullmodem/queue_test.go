package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowReaderLosesNoLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		q, began := &queue{to: writer}, time.Now()
		for i := range 1000 {
			fmt.Fprintln(q, i)
		}
		if waited := time.Since(began); waited > 0 {
			t.Errorf("writing waited for %v", waited)
		}
		go func() {
			q.flush()
			writer.Close()
		}()
		read := 0
		for lines := bufio.NewScanner(reader); lines.Scan(); read++ {
			if lines.Text() != fmt.Sprint(read) {
				t.Fatalf("line %d is %q", read, lines.Text())
			}
			time.Sleep(readerTimeout - time.Second)
		}
		if read != 1000 {
			t.Errorf("%d lines were read", read)
		}
	})
}

func TestUnreadOutputIsBoundedAndKeepsItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		q := &queue{to: writer}
		out := printer{stdout: q, json: true}
		const sent = 2 * maxUnread / (32 << 10)
		for range sent {
			out.event("chat", fields{"text": strings.Repeat("a", 32<<10)})
			synctest.Wait()
		}
		out.event("done", nil)
		began := time.Now()
		q.flush()
		if waited := time.Since(began); waited != readerTimeout || q.size > maxUnread {
			t.Errorf("it waited for %v and holds %d bytes", waited, q.size)
		}

		var event struct{ Event, Text string }
		chats, missing := 0, 0
		for events := json.NewDecoder(reader); event.Event != "done"; {
			if err := events.Decode(&event); err != nil {
				t.Fatal(err)
			}
			switch event.Event {
			case "chat":
				chats++
			case "warning":
				_, _ = fmt.Sscan(event.Text, &missing) // checked below
			}
		}
		if missing == 0 || chats+missing != sent {
			t.Errorf("of %d lines, %d came and %d were said to be missing", sent, chats, missing)
		}
	})
}
