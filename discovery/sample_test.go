package discovery

import (
	"fmt"
	"testing"
)

func TestSampleFriendsOpen(t *testing.T) {
	list, err := loadFriends("../testdata/v1/home/friends.json")
	if err != nil || list.secret != 15432441392422853270 || len(list.byID) != 1 {
		t.Fatalf("got %+v, %v", list, err)
	}
	const want = "12D3KooWAX1rPy7cgHdsFmsAG5FCo9XQeWHTqSdxGCy6SeCQe2FE bob [/ip4/127.0.0.1/udp/44901/quic-v1]"
	for id, f := range list.byID {
		if got := fmt.Sprintf("%s %s %s", id, f.Name, f.Addrs); got != want {
			t.Errorf("the friend is %s", got)
		}
	}
}
