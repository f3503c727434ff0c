package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/findings"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// A diagnosis is what is found about one primary.
type diagnosis struct {
	findings.Report
	store  *store.Store
	server *transport.Server

	keys   []string // for trials; they are on this server
	runID  string
	works  bool              // it has granted a lock
	denied []message.Message // what the user may not do, though locks work without it
}

func diagnose(ctx context.Context, s *store.Store, server *transport.Server) *diagnosis {
	d := &diagnosis{Report: findings.Report{Server: "primary"}, store: s, server: server}
	if addr, fixed := server.Addr(); fixed {
		d.Server = addr
	}
	if err := d.ping(); transport.IsPermissionError(err) {
		d.denied = append(d.denied, message.New("no-ping", "it refuses PING, so subscriptions lapse, and hand-over and revocation are slower"))
	} else if err != nil {
		explained := rediscall.Explain(server.Deadline.Context(), server.Client, err)
		d.Danger("reachability", message.Cause(explained), reachabilityFix(explained))
		return d
	}
	d.OK("reachability", findings.Answers)
	if d.denied == nil {
		d.Latency(d.ping)
	}

	d.keys = d.keysOnServer(ctx, 1+driverkit.RacedKeys)
	if info, err := server.Info(); err == nil {
		d.runID = info.Item("Server", "run_id")
		d.checkSettings(ctx, info)
	} else {
		d.denied = append(d.denied, message.New("no-info", "it refuses INFO, so its version, eviction policy, persistence and replicas are unknown"))
	}
	d.checkAccess(ctx)
	return d
}

func (d *diagnosis) ping() error {
	return d.server.Process(redis.NewStatusCmd(context.Background(), "ping"))
}

var unfitFix = message.New("fix-unfit", "do as the detail says; docs/hosted.md has each provider's settings")

func reachabilityFix(err error) message.Message {
	if errors.Is(err, rediscall.ErrUnfit) {
		return unfitFix
	}
	if transport.IsAtMaxClients(err) {
		return message.New("fix-maxclients", "raise maxclients, or make the applications' pools smaller")
	}
	if transport.IsAuthError(err) {
		return message.New("fix-password", "give the right user and password, percent-encoded if they are in a URL")
	}
	return message.New("fix-redis-address", "check that the server is up, its address, the firewall, and whether it wants TLS")
}

var permissionsFix = message.New("fix-acl", "give the user the ACL in docs/backends.md, with your prefix")

func (d *diagnosis) checkAccess(ctx context.Context) {
	if len(d.keys) == 0 {
		d.OK("locking", message.New("no-slots", "no lock's key falls in this server's slots"))
		return
	}
	switch err := d.rehearse(ctx); {
	case errors.Is(err, driverkit.ErrNotExclusive):
		d.Danger("exclusion", message.Cause(errors.New(strings.ReplaceAll(err.Error(), "\n", ": "))),
			message.New("fix-endpoint", "leave Endpoint (endpoint= in a URL) unset; if it is, give the locks one Redis server of their own"))
		return
	case errors.Is(err, rediscall.ErrUnfit):
		d.Danger("locking", message.Cause(err), unfitFix)
		return
	case isDenial(err):
		d.Danger("permissions", message.New("lock-denied", "locking {key} failed: {cause}", d.store.Backend.Prefix+d.keys[0], err), permissionsFix)
		return
	case err != nil:
		d.Danger("locking", message.Cause(err), findings.RemoveCause)
	default:
		d.works = true
		d.describeEndpoint(ctx)
		d.checkClock(ctx)
	}

	if isDenial(rediscall.Safely(d.tryMessages)) {
		d.denied = append(d.denied, message.New("no-messages", "it refuses messages, so hand-over and revocation are slower"))
	}
	if _, _, err := d.server.Scan(0, "*", 1); isDenial(err) {
		d.denied = append(d.denied, message.New("no-scan", "it refuses SCAN, so locks cannot be listed"))
	}
	for _, what := range d.denied {
		d.Warn("permissions", what, permissionsFix)
	}
	if d.denied == nil && d.works {
		d.OK("permissions", findings.Permitted)
	}
}

func (d *diagnosis) tryMessages() error {
	ctx, channel := d.server.Deadline.Context(), protocol.NewRecorder().Channel()
	sub := d.server.Client.Subscribe(ctx, channel)
	_, err := sub.ReceiveTimeout(ctx, transport.CallTimeout)
	return errors.Join(err, sub.Close(), d.server.Client.Eval(ctx, protocol.Ping, []string{d.store.Backend.Prefix + d.keys[0]}, channel).Err())
}

// denials are how servers word a refusal, to a client and within a script.
var denials = []string{"NOPERM", "ACL failure", "user executing the script can't", "unknown command", "Unknown Redis command", "needs the INFO command"}

func isDenial(err error) bool {
	return err != nil && slices.ContainsFunc(denials, func(words string) bool { return strings.Contains(err.Error(), words) })
}
