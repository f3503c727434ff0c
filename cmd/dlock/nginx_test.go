//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

// startNginx runs the recipe's own file, on other ports.
func startNginx(t *testing.T, front string, instances [2]string) {
	recipe, err := os.ReadFile("../../configs/nginx.conf")
	testenv.OK(t, err)
	var settings strings.Builder
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		fmt.Fprintf(&settings, "%s_temp_path %[1]s;\n", kind)
	}
	settings.WriteString(strings.NewReplacer("127.0.0.1:8080", front, "127.0.0.1:8081", instances[0], "127.0.0.1:8082", instances[1]).Replace(string(recipe)))
	dir := t.TempDir()
	whole := "daemon off; master_process off; pid pid; error_log stderr notice; events {}\nhttp { access_log off;\n" + settings.String() + "}"
	testenv.OK(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(whole), 0o600))
	p := launch(t, exec.Command(testenv.Locate(t, "nginx", "/usr/sbin"), "-p", dir, "-c", "nginx.conf", "-e", "stderr"))
	testenv.OK(t, p.AwaitOutput("nginx/"))
}

func TestRollingRestartBehindNginxFailsNoOrder(t *testing.T) {
	f := newFixture(t)
	var addrs [3]string
	for i := range addrs {
		port, err := testenv.ReservePort()
		testenv.OK(t, err)
		t.Cleanup(port.Free)
		addrs[i] = port.Addr
	}
	var instances [2]instance
	start := func(i int) {
		instances[i] = serve(t, f.dir, adminToken, "--config", abs(t, "../../configs/dlock.yaml"), "--db", "dlock.db", "--backend", f.server.URL(), "--listen", addrs[i])
		instances[i].await()
	}
	start(0)
	start(1)
	startNginx(t, addrs[2], [2]string(addrs[:2]))
	const stock = 1_000_000
	instances[0].want(http.StatusOK, "PUT", "/products/tea", fmt.Sprintf(`{"name":"Tea","stock":%d}`, stock))

	var sold atomic.Int32
	var over atomic.Bool
	var buyers sync.WaitGroup
	stop := func() {
		over.Store(true)
		buyers.Wait()
	}
	defer stop()
	for range 6 {
		buyers.Go(func() {
			for !over.Load() {
				if err := orderThrough(addrs[2]); err != nil {
					t.Error(err)
					return
				}
				sold.Add(1)
			}
		})
	}
	for round := range 4 {
		in := instances[round%2]
		testenv.Await(t, "it takes orders", func() bool { return in.Output.Count("path=/api/v1/orders") > 10 })
		in.Signal(t, syscall.SIGTERM)
		wantExit(t, in.Process, 0)
		start(round % 2)
	}
	stop()
	testenv.Equal(t, "stock and sold", instances[0].stock("tea")+sold.Load(), stock)
}

// orderThrough has no key, so Go does not send it again by itself.
func orderThrough(addr string) error {
	request, _ := http.NewRequest(http.MethodPost, "http://"+addr+"/api/v1/orders", strings.NewReader(oneTea))
	request.Header.Set("Authorization", "Bearer "+adminToken)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
		return fmt.Errorf("an order was answered %d %s", response.StatusCode, answer)
	}
	return nil
}

func abs(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	testenv.OK(t, err)
	return path
}
