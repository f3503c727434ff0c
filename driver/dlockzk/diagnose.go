package dlockzk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/findings"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/parallel"
)

type report = findings.Report

// Diagnose implements [driver.Diagnoser].
func (b *Backend) Diagnose(ctx context.Context) (findings []driver.Finding) {
	reports := make([]report, len(b.servers)+1)
	var checks parallel.Group
	for i, addr := range zk.FormatServers(b.servers) {
		reports[i].Server = addr
		checks.Go(func() { b.checkServer(ctx, &reports[i]) })
	}
	b.checkEnsemble(ctx, &reports[len(b.servers)])
	checks.Wait()
	for _, r := range reports {
		findings = append(findings, r.Findings...)
	}
	return findings
}

func (b *Backend) checkEnsemble(ctx context.Context, r *report) {
	s, err := operate(ctx, b, func(s *session) (*session, error) { return s, nil })
	if err != nil {
		r.Danger("reachability", message.New("no-session", "no session could be opened: {cause}", err),
			message.New("fix-zk-addresses", "check the addresses, the firewall and whether they want TLS, and that a majority of the servers is up"))
		return
	}
	r.OK("reachability", message.New("session-open", "a session is open, and reaches the leader"))
	r.Latency(func() error { return s.sync("/") })

	if granted, _ := s.link(); granted > b.cfg.SessionTimeout {
		r.Warn("session", message.New("long-session", "the servers allow no timeout under {timeout}, so a lock with a shorter TTL is refused", granted),
			message.New("fix-session", "raise your TTLs and session_timeout to that, or lower the servers' minSessionTimeout"))
	} else {
		r.OK("session", message.New("session-timeout", "its timeout is {timeout}", granted))
	}

	switch handOver, err := b.rehearse(ctx); {
	case errors.Is(err, driverkit.ErrNotExclusive):
		r.Danger("exclusion", message.Cause(err), message.New("fix-one-ensemble", "list only servers of one ensemble"))
	case errors.Is(err, zk.ErrNoAuth):
		r.Danger("permissions", message.Cause(err),
			message.New("fix-zk-user", "use the user and password that made {root}, or give this user all rights to it", b.cfg.Root))
	case err != nil:
		r.Danger("locking", message.Cause(err), findings.RemoveCause)
	default:
		r.Rehearsed(handOver, driverkit.RacedKeys)
		r.OK("permissions", findings.Permitted)
	}
}

func (b *Backend) rehearse(ctx context.Context) (handOver time.Duration, _ error) {
	rival, err := New(b.servers, &b.cfg)
	if err != nil {
		return 0, err
	}
	defer rival.Close()
	keys, ttl := make([]string, driverkit.RacedKeys), max(b.cfg.SessionTimeout, time.Hour)
	for i := range keys {
		keys[i] = driverkit.RehearsalKey()
	}
	handOver, err = driverkit.Rehearse(ctx, b, rival, driverkit.RehearsalKey(), ttl)
	if err != nil {
		return 0, err
	}
	return handOver, driverkit.Race(ctx, [2]driver.Backend{b, rival}, keys, ttl)
}

var (
	versionLine = regexp.MustCompile(`Zookeeper version: ((\d+)\.(\d+)[\d.]*)`)
	modeLine    = regexp.MustCompile(`Mode: ([\w-]+)`)
)

// checkServer only warns of one that is down: the ensemble may do without it.
func (b *Backend) checkServer(ctx context.Context, r *report) {
	status, err := b.askStatus(ctx, r.Server)
	version, mode := versionLine.FindStringSubmatch(status), modeLine.FindStringSubmatch(status)
	switch {
	case err != nil:
		r.Warn("reachability", message.Cause(err), message.New("fix-zk-address", "check that the server is up, its address and the firewall"))
		return
	case strings.Contains(status, "not currently serving"):
		r.Warn("reachability", message.New("no-majority", "it is up, but not part of a majority"), message.New("fix-peers", "check that it can reach the other servers"))
		return
	case version == nil || mode == nil:
		r.Warn("version", message.New("no-srvr", "it does not answer srvr, so its version and its role are unknown"),
			message.New("fix-srvr", "add srvr to 4lw.commands.whitelist"))
		return
	}
	r.OK("reachability", findings.Answers)

	var major, minor int
	_, _ = fmt.Sscan(version[2]+" "+version[3], &major, &minor) // they are digits
	if slices.Compare([]int{major, minor}, []int{3, 5}) < 0 {
		r.Danger("version", message.New("old-zk", "ZooKeeper {version} has no container nodes", version[1]),
			message.New("fix-old-zk", "upgrade to ZooKeeper 3.5 or later"))
	} else {
		r.OK("version", findings.Version("ZooKeeper", version[1]))
	}
	if mode[1] == "standalone" {
		r.Warn("replicas", message.New("standalone", "it stands alone, so there are no locks while it is down"),
			message.New("fix-ensemble", "run an ensemble of three or five"))
	} else {
		r.OK("replicas", message.New("in-ensemble", "it is part of an ensemble, as {mode}", mode[1]))
	}
}

// askStatus sends srvr, the one four-letter command that is allowed by default.
// zk.FLWSrvr cannot read the answer of every version.
func (b *Backend) askStatus(ctx context.Context, addr string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	conn, err := connect(ctx, b.cfg.TLS, addr)
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return "", err
	}
	status, err := io.ReadAll(io.LimitReader(conn, 64<<10))
	if ctx.Err() != nil {
		return "", fmt.Errorf("it has not answered within %v", tryTimeout)
	}
	return string(status), err
}
