// Package console is dlock's web console as an [http.Handler], to mount inside an
// application. It shows the locks in use, who waits for whom and the store's health,
// and can revoke a lock. It needs no database.
//
//	handler, err := console.New(client, func(r *http.Request) console.User {
//		account := accountOf(r) // the app's own sign-in
//		return console.User{Name: account.Name, MayLook: account.IsStaff, MayRevoke: account.IsAdmin}
//	}, nil)
//	mux.Handle("/admin/locks/", handler)
//
// Package consolegin mounts it on Gin.
package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/lockconsole"
)

// A User is who has sent a request. The zero value is nobody, who may do nothing.
type User struct {
	Name      string
	MayLook   bool // at every lock of the store, with its holders' identities and labels
	MayRevoke bool // and look
}

// Config holds the console's optional settings.
type Config struct {
	// Token is for an app whose pages send their token in a header, and not in a cookie.
	Token Token

	// OnRevoke is told of each revocation, such as for an audit log. By default Logger is.
	OnRevoke func(context.Context, Revocation)

	// Logger takes the console's faults. The default is [slog.Default].
	Logger *slog.Logger
}

// A Token says how the console's page sends the app's token, as the app's own pages do.
//
// If that is kept in any other way, show the console in an iframe, and give the
// outer window a function dlockConsoleHeaders that returns the headers to send.
type Token struct {
	Header  string // such as "Authorization"
	Prefix  string // such as "Bearer "
	Storage string // its name in sessionStorage, localStorage or the cookies
}

// A Revocation is one use of the button.
type Revocation struct {
	By     User
	Key    string
	Holder dlock.ClaimInfo
	Err    error // if not nil, the store did not confirm it, and it may have taken effect or not
}

var isHeaderName = regexp.MustCompile(`^[\w-]+$`).MatchString

// New returns the console of client's store. It works under any path, which need
// not be stripped, and reads the store only while somebody looks. A nil cfg means the defaults.
//
// user is asked about every request for data, and must not be nil. The page and its
// scripts hold no data and are served to anybody, since a browser sends no header for them.
func New(client *dlock.Client, user func(*http.Request) User, cfg *Config) (http.Handler, error) {
	h := &handler{Config: *cmp.Or(cfg, &Config{}), locks: client, user: user}
	switch token := h.Token; {
	case client == nil:
		return nil, invalid("the dlock client is nil")
	case user == nil:
		return nil, invalid("the function that says who the user is must not be nil, or anybody could revoke locks")
	case token != Token{} && (!isHeaderName(token.Header) || token.Storage == ""):
		return nil, invalid(`a Token needs the name of its Header, such as "Authorization", and its name in Storage`)
	}
	h.Logger = cmp.Or(h.Logger, slog.Default())
	if h.OnRevoke == nil {
		h.OnRevoke = h.logRevocation
	}
	h.console = lockconsole.New(client, nil, lockconsole.Instance{})
	h.views = h.console.Views()
	return h, nil
}

func invalid(reason string) error { return fmt.Errorf("console: %w: %s", dlock.ErrInvalid, reason) }

// revoke goes on if the caller leaves, so that no revocation is left unreported.
func (h *handler) revoke(ctx context.Context, by User, key, claim string) error {
	holder, err := lockconsole.Holder(ctx, h.locks, key, claim)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	err = h.locks.Revoke(ctx, key, claim)
	if !errors.Is(err, dlock.ErrNotHeld) {
		h.OnRevoke(ctx, Revocation{By: by, Key: key, Holder: holder, Err: err})
	}
	if errors.Is(err, dlock.ErrUnavailable) {
		return errors.Join(errUnconfirmed, err)
	}
	return err
}

func (h *handler) logRevocation(ctx context.Context, r Revocation) {
	log := h.Logger.With("by", r.By.Name, "key", r.Key, "holder", r.Holder.Identity, "token", r.Holder.Token)
	if r.Err != nil {
		log.WarnContext(ctx, "dlock: revocation not confirmed", "cause", r.Err)
	} else {
		log.WarnContext(ctx, "dlock: lock revoked")
	}
}
