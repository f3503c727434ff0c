// Package zktest starts real ZooKeeper servers on loopback.
package zktest

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/testenv"
)

// classPath is Debian's build. DLOCK_TEST_ZOOKEEPER names another.
var classPath = cmp.Or(os.Getenv("DLOCK_TEST_ZOOKEEPER"), "/usr/share/java/zookeeper.jar")

// A tick is 200 ms, so sessions may last from 400 ms. A leader keeps its place
// for 10 s without a word from its followers.
const settings = `tickTime=200
maxSessionTimeout=60000
initLimit=100
syncLimit=50
forceSync=no
preAllocSize=1024
maxClientCnxns=0
admin.enableServer=false
4lw.commands.whitelist=srvr,wchp
clientPortAddress=127.0.0.1
`

// A Server is one ZooKeeper process.
type Server struct {
	Addr string
	Host *testenv.Host // nil unless it was started in a testenv.Network
	*testenv.Process

	dir  string
	port *testenv.Port
}

// Start runs a standalone server for the length of the test.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartEnsemble(t, 1)[0]
}

// StartEnsemble runs n servers for the length of the test, and returns once all serve.
func StartEnsemble(t testing.TB, n int) []*Server {
	t.Helper()
	testenv.Require(t, "java")
	testenv.RequireFile(t, strings.TrimSuffix(filepath.SplitList(classPath)[0], "*"))
	reserve := func() *testenv.Port {
		port, err := testenv.ReservePort()
		testenv.OK(t, err)
		t.Cleanup(port.Free)
		return port
	}
	var peers strings.Builder
	hosts := make([]*testenv.Host, n)
	for i := range hosts {
		quorum, election := reserve(), reserve()
		hosts[i] = testenv.NetworkOf(t).AddHost(quorum.Number, election.Number)
		if n > 1 {
			fmt.Fprintf(&peers, "server.%d=%s:%d\n", i+1, quorum.Addr, election.Number)
		}
	}
	servers := make([]*Server, n)
	for i := range servers {
		port := reserve()
		s := &Server{Addr: port.Addr, Host: hosts[i], dir: t.TempDir(), port: port}
		testenv.OK(t, s.configure(i+1, peers.String()))
		testenv.OK(t, s.boot())
		t.Cleanup(func() { s.Kill() })
		servers[i] = s
	}
	for _, s := range servers {
		s.awaitService(t)
	}
	return servers
}

// Launch runs a standalone server in dir. The caller must Kill it.
func Launch(dir string) (*Server, error) {
	port, err := testenv.ReservePort()
	if err != nil {
		return nil, err
	}
	defer port.Free()
	s := &Server{Addr: port.Addr, dir: dir, port: port}
	if err := s.configure(1, ""); err != nil {
		return nil, err
	}
	if err := s.boot(); err != nil {
		return nil, err
	}
	if !testenv.Eventually(s.serves) {
		s.Kill()
		return nil, fmt.Errorf("ZooKeeper did not start:\n%s", s.Output.String())
	}
	return s, nil
}

func (s *Server) configure(id int, peers string) error {
	if err := os.WriteFile(filepath.Join(s.dir, "myid"), fmt.Appendln(nil, id), 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.dir, "zoo.cfg"), fmt.Appendf(nil, "%sdataDir=%s\nclientPort=%d\n%s", settings, s.dir, s.port.Number, peers), 0o600)
}

// boot bounds the rate of sweeps. When the clock steps forward, the sweeper makes
// up every run that it has missed, which would otherwise flood the leader.
func (s *Server) boot() (err error) {
	s.Process, err = testenv.Launch(s.Host.Command("java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Dznode.container.checkIntervalMs=200", "-Dznode.container.maxPerMinute=60000", "-Dzookeeper.jmx.log4j.disable=true",
		"-cp", classPath, "org.apache.zookeeper.server.quorum.QuorumPeerMain", filepath.Join(s.dir, "zoo.cfg")))
	return err
}

func (s *Server) serves() bool { return strings.Contains(s.Ask("srvr"), "Mode: ") }

func (s *Server) awaitService(t testing.TB) {
	t.Helper()
	if !testenv.Eventually(s.serves) {
		t.Fatalf("ZooKeeper did not start:\n%s", s.Output.String())
	}
}

// Ask returns the answer to a four-letter command, or nothing.
func (s *Server) Ask(command string) string {
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		time.Sleep(50 * time.Millisecond) // polling would slow the JVM's start
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(conn, command)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

// Restart crashes the server if it is up, and starts it again, with its data or without.
func (s *Server) Restart(t testing.TB, keepData bool) {
	t.Helper()
	s.Kill()
	if !keepData {
		testenv.OK(t, os.RemoveAll(filepath.Join(s.dir, "version-2")))
	}
	testenv.OK(t, s.boot())
	s.awaitService(t)
}
