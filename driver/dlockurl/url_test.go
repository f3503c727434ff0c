package dlockurl_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

func open(t *testing.T, url string) *dlock.Client {
	t.Helper()
	backend, err := dlockurl.Open(t.Context(), url)
	testenv.OK(t, err)
	return locktest.NewClient(t, backend, dlock.Config{})
}

func TestOpensMemory(t *testing.T) {
	for _, url := range []string{"mem://", "MEM://", " mem://\r\n"} {
		mutex := open(t, url).Mutex("k")
		locktest.Take(t, mutex)
		locktest.WantBusy(t, mutex)
	}
}

func TestOpensRedis(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	server := redistest.Start(t, "--unixsocket", socket)
	rdb := server.Client(t)
	testenv.OK(t, rdb.Do(t.Context(), "acl", "setuser", "app", "on", ">p@ss/word", "~*", "&*", "+@all").Err())

	for url, key := range map[string]string{
		server.URL():        "lock:k",
		server.URL() + "\n": "lock:k",
		server.URL() + "/0?pool_size=2&prefix=app:": "app:k",
		server.URL() + "?prefix=":                   "k",
		"redis://app:p%40ss%2Fword@" + server.Addr:  "lock:k",
		"unix://" + socket:                          "lock:k",
	} {
		client := open(t, url)
		lease := locktest.Take(t, client.Mutex("k"))
		testenv.Equal(t, url+" made "+key, rdb.Exists(t.Context(), key).Val(), 1)
		testenv.OK(t, lease.Unlock())
		testenv.OK(t, client.Close())
	}
	testenv.Await(t, "only the test is connected", func() bool {
		return rdb.InfoMap(t.Context(), "clients").Item("Clients", "connected_clients") == "1"
	})
}

func TestBadURLNamesTheCauseAndNoPassword(t *testing.T) {
	for url, cause := range map[string]string{
		"":                                        "malformed",
		"127.0.0.1:6379":                          "malformed",
		"localhost:6379":                          "malformed",
		"user:hunter2@localhost":                  "malformed",
		"mem://somewhere":                         "no address",
		"http://:hunter2@localhost":               `unknown scheme "http"`,
		"redis://:hunter2@localhost?pool_sise=1":  "pool_sise",
		"redis://:hunter2@localhost/first":        "database",
		"redis://:hunter2@localhost?prefix=dlock": "reserved",
		"redis://:hunter2@a:1,b:2":                "several hosts",
		"redis://:hunter2%@localhost":             "percent-encode",
		"redis://:hunter2/x@localhost":            "percent-encode",
		"redis://:1/hunter2@localhost":            "percent-encode",
		"redis://:1?hunter2@localhost":            "percent-encode",
		"unix://:1/hunter2@/socket":               "percent-encode",
		"redis://:1#hunter2@localhost":            "percent-encode",
	} {
		_, err := dlockurl.Open(t.Context(), url)
		testenv.Is(t, err, dlock.ErrInvalid)
		testenv.Contains(t, err.Error(), cause)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
}
