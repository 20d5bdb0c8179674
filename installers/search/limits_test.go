package search_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers/search"
)

func TestProxy_HasADeadlineExceptOnAWatch(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second
	hub, east := startHub(t, search.Config{RequestTimeout: timeout}), start(t, core.Config{})
	hub.addFake("silent", hang)
	hub.addCluster("east", east, "admin")
	hub.offer("site", "", configMapKind)
	var watch stream
	coretest.Eventually(t, func() error { // a member has half of that time, which a busy machine may miss
		watch = hub.watch(proxy+configMaps, "")
		return unless(len(watch.warnings()) == 1, "a real member was left out")
	})
	hub.delete(only("silent")+configMaps+"/a?timeout=200ms").fails(504, "within 200ms")
	hub.delete(only("silent")+configMaps+"/a?timeout=1h").fails(504, "within 2s")
	east.add("a")
	watch.sees("ADDED", "east:a")
}

func TestProxy_LeavesRoomForOtherUsers(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	const share = 32
	arrived, release := make(chan struct{}, share), make(chan struct{})
	hub.addFake("slow", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			arrived <- struct{}{}
			<-release
		}
		fmt.Fprint(w, `{"items":[]}`)
	})
	hub.offer("site", "", configMapKind)
	alice := hub.alice()
	var waiting sync.WaitGroup
	finish := sync.OnceFunc(func() {
		close(release)
		waiting.Wait()
	})
	defer finish()
	for range share {
		waiting.Go(func() {
			resp, err := hub.open(http.MethodDelete, only("slow")+configMaps+"/a", "", "")
			if err != nil {
				t.Error(err)
				return
			}
			_, _ = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		})
		<-arrived
	}
	hub.get(proxy+"/version").fails(429, "try again")
	alice.get(proxy + "/version").is(http.StatusOK)
	finish()
	hub.get(proxy + "/version").is(http.StatusOK)
}

func TestWatch_CountsOncePerMember(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	const members, share = 256, 2048
	names := make([]string, members)
	for i := range names {
		names[i] = fmt.Sprint("n", i)
	}
	hub.offer("site", "clusterNames: ["+strings.Join(names, ",")+"]", configMapKind)
	for range share / members {
		hub.watch(proxy+configMaps, "")
	}
	hub.get(proxy+configMaps+"?watch=true").fails(429, "too many watches")
	hub.get(proxy + configMaps).is(http.StatusOK)
	alice := hub.alice()
	hub.grant("alice", "", "watch", configMapRule("watch"))
	alice.watch(proxy+configMaps, "")
}

func TestProxy_GivesUpOnABodyThatNeverEnds(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	hub.offer("site", "", configMapKind)
	for _, path := range []string{configMaps, secrets} { // for a member, and for this server
		body, rest := io.Pipe()
		defer rest.Close()
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPut, hub.URL()+proxy+path+"/a?timeout=1s", body)
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Authorization", "Bearer admin")
		resp, err := hub.HTTPClient().Do(req)
		if err != nil {
			t.Fatal(err)
		}
		if resp.Body.Close(); resp.StatusCode != http.StatusGatewayTimeout {
			t.Errorf("PUT %s = %d, want 504", path, resp.StatusCode)
		}
	}
}

func TestWatch_LetsGoOfAClientThatDoesNotRead(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	event := `{"type":"ADDED","object":{"metadata":{"name":"a"},"data":{"k":"` + strings.Repeat("x", 64<<10) + `"}}}`
	const plenty = 1000 // far more than all the windows on the way hold
	sent := make(chan int, 1)
	hub.addFake("busy", func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("watch") {
			return
		}
		var n int
		for ; n < plenty; n++ {
			if _, err := io.WriteString(w, event); err != nil {
				break
			}
		}
		sent <- n
	})
	hub.offer("site", "", configMapKind)
	hub.watch(only("busy")+configMaps, "timeoutSeconds=4")
	if n := <-sent; n == plenty {
		t.Errorf("the server took all %d events, for a client that read none", n)
	}
}

func TestProxy_RefusesAnUpgrade(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	inProcess := client{t: t, http: &http.Client{Transport: hub.Client()}} // HTTP/2 has no such header
	inProcess.with("Upgrade", "websocket").get(proxy+configMaps+"?watch=true").fails(400, "go to the member itself")
}
