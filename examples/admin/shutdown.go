package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"
)

// serve runs the server and the jobs until ctx ends. It then stops whatever
// takes locks, and only after that the client that renews them.
func (a *app) serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{Handler: a.routes(), ReadTimeout: 30 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	go a.followJobs(ctx)
	a.jobs.Cron.Start()

	var err error
	select {
	case <-ctx.Done():
	case err = <-failed:
	}

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	a.jobs.Cron.Stop() // the other instances take the times to come
	return errors.Join(err,
		a.jobs.Guard.Shutdown(grace), // ends the jobs' contexts, and waits for them
		server.Shutdown(grace),       // lets requests finish, with their locks
		a.locks.Shutdown(grace),      // waits for any other holder
		a.locks.Close(),              // if the time has run out, tells those that are left
	)
}
