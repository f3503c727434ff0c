package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	_ "github.com/go-sql-driver/mysql" // for mysql://
	_ "github.com/jackc/pgx/v5/stdlib" // for postgres://
	"github.com/spf13/cobra"
	_ "modernc.org/sqlite" // for sqlite://

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/internal/trywait"
)

// A backendFlag says where locks are kept.
type backendFlag struct{ backend string }

func (f *backendFlag) register(cmd *cobra.Command) {
	// The variable is not the flag's default, or --help would print its password.
	cmd.Flags().StringVar(&f.backend, "backend", "", "`URL` of the lock store, such as redis://host:6379 (default $DLOCK_BACKEND)")
}

func (f *backendFlag) backendURL() string { return cmp.Or(f.backend, os.Getenv("DLOCK_BACKEND")) }

// requireBackend names what needs one.
func (f *backendFlag) requireBackend(what string) error {
	if f.backendURL() == "" {
		return fmt.Errorf("%s needs a lock; set --backend or DLOCK_BACKEND, such as redis://localhost:6379", what)
	}
	return nil
}

func (f *backendFlag) open(ctx context.Context) (driver.Backend, error) {
	backend, err := dlockurl.Open(ctx, f.backendURL())
	if _, isPrivate := backend.(*dlockmem.Backend); isPrivate {
		return nil, errors.New("the backend mem:// is private to this process; name one that others share, such as redis://localhost:6379")
	}
	return backend, err
}

// connect returns a client. A ttl of 0 is the library's default.
func (f *backendFlag) connect(ctx context.Context, ttl time.Duration) (*dlock.Client, error) {
	backend, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	client, err := dlock.New(backend, &dlock.Config{TTL: ttl})
	if err != nil {
		return nil, errors.Join(err, backend.Close())
	}
	return client, nil
}

// labelled says who holds a lock. actor may be empty.
func labelled(actor string) dlock.Option {
	labels := map[string]string{"service": "dlockops"}
	if actor != "" {
		labels["actor"] = actor
	}
	return dlock.WithLabels(labels)
}

// acquire takes key for as long as ctx lets it wait, and says whom it waits for.
func acquire(ctx context.Context, client *dlock.Client, key string, opts ...dlock.Option) (*dlock.Lease, error) {
	var announcer sync.WaitGroup
	defer announcer.Wait()
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	return trywait.Lock(ctx, client.Mutex(key, opts...), 0, func(tried error) bool {
		if !trywait.IfBusy(tried) {
			return false
		}
		said := announceHolder(waiting, client, key, "")
		announcer.Go(func() {
			for ticks := time.Tick(5 * time.Second); ; {
				select {
				case <-waiting.Done():
					return
				case <-ticks:
					said = announceHolder(waiting, client, key, said)
				}
			}
		})
		return true
	})
}

// announceHolder names the holder of key unless that was last named, and returns its claim.
func announceHolder(ctx context.Context, client *dlock.Client, key, last string) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	lock, err := client.Inspect(ctx, key)
	if err != nil || len(lock.Holders) == 0 || lock.Holders[0].Foreign {
		if last == "" {
			say("waiting for " + display.Word(key) + ", whose holder cannot be seen")
		}
		return cmp.Or(last, "unseen")
	}
	holder := lock.Holders[0]
	if holder.ID != last {
		who := display.Word(holder.Identity)
		if actor := holder.Labels["actor"]; actor != "" {
			who = display.Line(actor) + " (" + who + ")"
		}
		say(fmt.Sprintf("waiting for %s, which %s has held for %s", display.Word(key), who, display.Span(holder.Age)))
	}
	return holder.ID
}
