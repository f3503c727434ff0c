package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
)

const maxHeaderBytes = 64 << 10

// Serve answers requests until ctx ends, and then lets those under way finish.
func Serve(ctx context.Context, cfg Config, conns Connections) error {
	app, err := Open(ctx, cfg, conns)
	if err != nil {
		return err
	}
	return errors.Join(app.listen(ctx), app.Close())
}

func (app *App) listen(ctx context.Context) error {
	cfg := app.cfg.HTTP
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	if err := app.announce(ctx, listener.Addr()); err != nil {
		return err
	}
	go app.warnIfUnready(ctx)

	server := &http.Server{
		Handler: app.Router(), MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(app.conns.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: cfg.HeaderTimeout, ReadTimeout: cfg.ReadTimeout, WriteTimeout: cfg.WriteTimeout, IdleTimeout: cfg.IdleTimeout,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	app.conns.Log.Info("shutting down")
	app.stopWaiters()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cfg.ShutdownTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		return fmt.Errorf("requests were still under way after %v: %w", cfg.ShutdownTimeout, err)
	}
	return nil
}

// announce makes the first token only now, so that a start that fails cannot lose it.
func (app *App) announce(ctx context.Context, addr net.Addr) error {
	secret, err := app.access.EnsureToken(ctx)
	if err != nil {
		return err
	}
	say := func(line string) { _, _ = fmt.Fprintln(app.conns.Out, line) }
	if secret != "" {
		say("Admin token (shown only this once): " + secret)
	} else if app.cfg.AdminToken == "" {
		say("If you have no way in, 'dlock token --help' says how to get one.")
	}
	if app.conns.Backend.Private && !sqlurl.IsFile(app.cfg.Database.Source) {
		say("Locks are in memory; before you start a second instance, give --backend URL.")
	}
	if (app.cfg.HasShop || !app.conns.Backend.Private) && app.conns.Redis == nil && app.conns.Records == nil {
		say("Rate limits and stored responses are per process; to share them, give --redis URL.")
	}
	say(app.consoleLine(ctx, addr))
	say("Listening on http://" + addr.String())
	return nil
}

// consoleLine has the link's secret in the fragment, which a browser sends to no proxy and no log.
func (app *App) consoleLine(ctx context.Context, addr net.Addr) string {
	host, port, _ := net.SplitHostPort(addr.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	url := "http://" + net.JoinHostPort(host, port) + "/"
	if app.cfg.SignInLink {
		secret, err := app.access.NewLink(ctx)
		if err == nil {
			return fmt.Sprintf("Console (this link signs you in once, within %.0f minutes): %s#link=%s", access.LinkLifetime.Minutes(), url, secret)
		} else if !errors.Is(err, access.ErrNoToken) {
			app.conns.Log.Warn("there is no sign-in link", "cause", err)
		}
	}
	return "Console (sign in with a token): " + url
}

// warnIfUnready does not stop the service, since a store may be starting too.
func (app *App) warnIfUnready(ctx context.Context) {
	switch r := app.health.check(ctx); {
	case ctx.Err() != nil:
	case r.Locks != nil:
		app.conns.Log.Warn("writes are refused until the lock store answers; check --backend", "cause", r.Locks)
	case r.Redis != nil:
		app.conns.Log.Warn("writes are refused until Redis answers; check --redis", "cause", r.Redis)
	}
}
