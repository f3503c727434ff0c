package rediscall

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrUnfit marks a failure that lasts until the server or the client is set up differently.
var ErrUnfit = fmt.Errorf("%w on this server", errors.ErrUnsupported)

const needsLua = "dlock needs Lua scripts; turn them on, as with --lua --lua-transaction-mode on Garnet, or use another server"

var remedies = []struct {
	reply  *regexp.Regexp
	remedy string
}{
	{regexp.MustCompile(`(?i)(unknown|unsupported|disabled) command\W+eval|\beval(sha)?\W+(is )?not (support|allow)|(lua|scripting).* (disabled|not enabled)`), needsLua},
	{regexp.MustCompile(`^MOVED `), "the server is one of a Cluster; use redis+cluster:// or redis.NewClusterClient"},
	{regexp.MustCompile(`bad lua script for redis cluster`), "set script_check_enable to 0 on the proxy"},
}

// Explain adds the cause and the remedy to the error of a script on rdb, if it
// can find them. After a hang-up it makes a few connections of its own to do so.
func Explain(ctx context.Context, rdb redis.UniversalClient, err error) error {
	if client, isOne := rdb.(*redis.Client); isOne && IsDropped(err) {
		return explainHangUp(ctx, client.Options(), err)
	}
	for _, known := range remedies {
		if errors.As(err, new(redis.Error)) && known.reply.MatchString(err.Error()) {
			reply, _, _ := strings.Cut(err.Error(), ", with args beginning with") // which are our script
			return fmt.Errorf("%w: %s: %s", ErrUnfit, reply, known.remedy)
		}
	}
	return err
}

// A turnedAway is what a server says to a connection that it will not serve, before it hangs up.
type turnedAway struct{ error }

var turningAway = regexp.MustCompile(`^-(ERR max number of clients|DENIED )`)

// WhyDropped is for a call that [IsDropped]. It makes one brief connection, and returns why
// the server turns that away, or else err. Go-redis is often still writing when that is said.
func WhyDropped(ctx context.Context, opts *redis.Options, err error) error {
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	if greeted, _ := send(ctx, opts, []string{"PING"}); errors.As(greeted, new(turnedAway)) {
		return greeted
	}
	return err
}

// explainHangUp finds the command that the server will not take. Go-redis sends
// some of its own on each connection, and reports only "EOF".
func explainHangUp(ctx context.Context, opts *redis.Options, err error) error {
	for _, suspect := range []struct {
		command []string
		remedy  string
		sent    bool
	}{
		{[]string{"HELLO", "3"}, "go-redis opens every connection with it, so it cannot use a proxy such as twemproxy; connect to a Redis server itself", true},
		{[]string{"CLIENT", "SETINFO", "LIB-NAME", "go-redis"}, "set DisableIdentity in go-redis's options", !opts.DisableIdentity},
		{[]string{"EVAL", "return 1", "1", "dlock:probe"}, needsLua, true},
		{[]string{"EVALSHA", "e0e1f9fabfc9d4800c877a703b823ac0578ff8db", "1", "dlock:probe"}, needsLua, true},
	} {
		greeted, answered := send(ctx, opts, suspect.command)
		switch {
		case errors.As(greeted, new(turnedAway)):
			return greeted
		case IsDropped(greeted):
			return fmt.Errorf("%w: the server hangs up on every connection, as one does that wants TLS or is going down", err)
		case greeted != nil:
			return err
		case suspect.sent && IsDropped(answered):
			// Once could be the server going down at that moment.
			if greeted, answered := send(ctx, opts, suspect.command); greeted == nil && IsDropped(answered) {
				return fmt.Errorf("%w: it hangs up on %s: %s", ErrUnfit, suspect.command[0], suspect.remedy)
			}
		}
	}
	return err
}

// send makes a connection, greets the server, and then sends command. Each error
// is nil if there was any answer but a turnedAway.
func send(ctx context.Context, opts *redis.Options, command []string) (greeted, answered error) {
	conn, err := opts.Dialer(ctx, opts.Network, opts.Addr)
	if err != nil {
		return err, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	replies := bufio.NewReader(conn)
	ask := func(words []string) error {
		request := fmt.Appendf(nil, "*%d\r\n", len(words))
		for _, word := range words {
			request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(word), word)
		}
		_, _ = conn.Write(request) // even if that fails, the server may have said why
		reply, err := replies.ReadString('\n')
		if turningAway.MatchString(reply) {
			return turnedAway{fmt.Errorf("the server takes no more connections: %.100s", strings.TrimSpace(reply[1:]))}
		}
		return cmp.Or(ctx.Err(), err)
	}
	greeting := []string{"PING"}
	if opts.Password != "" {
		greeting = slices.DeleteFunc([]string{"AUTH", opts.Username, opts.Password}, func(word string) bool { return word == "" })
	}
	return ask(greeting), ask(command)
}
