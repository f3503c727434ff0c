package redistest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

// StartOneNodeCluster returns a server that has every slot, and enforces them.
func StartOneNodeCluster(t testing.TB, args ...string) *Server {
	s := Start(t, append([]string{"--cluster-enabled", "yes"}, args...)...)
	rdb := s.Client(t)
	testenv.OK(t, rdb.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	testenv.Await(t, "the Cluster is up", func() bool { return strings.Contains(rdb.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	return s
}

// StartAwkward returns a proxy with every quirk that locks and guards must work
// under: it routes by the first key, parses scripts, and gives them scores as
// numbers and no TIME.
func StartAwkward(t testing.TB) (*Front, []*Server) {
	servers := []*Server{Start(t, Without("TIME")...), Start(t, Without("TIME")...)}
	return StartFront(t, servers, ParseScripts, ByFirstKey, NumericScores), servers
}

// StartKvrocks runs the program that DLOCK_TEST_KVROCKS names.
func StartKvrocks(t testing.TB) *Server {
	program := os.Getenv("DLOCK_TEST_KVROCKS")
	if program == "" {
		t.Skip(`"scripts/test stores" installs Kvrocks and runs this`)
	}
	s, err := launch(nil, program, t.TempDir(), "Ready to accept connections", nil, []string{"--log-dir", "stdout", "--workers", "2"})
	testenv.OK(t, err)
	t.Cleanup(s.Close)
	return s
}

// StartTwemproxy returns the address of a real twemproxy before s.
func StartTwemproxy(t testing.TB, s *Server) string {
	program, config := testenv.Locate(t, "nutcracker", "/usr/sbin"), filepath.Join(t.TempDir(), "nutcracker.yml")
	var ports [2]*testenv.Port
	for i := range ports {
		port, err := testenv.ReservePort()
		testenv.OK(t, err)
		t.Cleanup(port.Free)
		ports[i] = port
	}
	testenv.OK(t, os.WriteFile(config, fmt.Appendf(nil, "pool:\n  listen: %s\n  redis: true\n  servers:\n   - %s:1\n", ports[0].Addr, s.Addr), 0o600))
	p, err := testenv.Launch(exec.Command(program, "-c", config, "-a", "127.0.0.1", "-s", fmt.Sprint(ports[1].Number)))
	testenv.OK(t, err)
	t.Cleanup(p.Kill)
	testenv.Await(t, "twemproxy listens", func() bool {
		conn, err := net.Dial("tcp", ports[0].Addr)
		return err == nil && conn.Close() == nil
	})
	return ports[0].Addr
}
