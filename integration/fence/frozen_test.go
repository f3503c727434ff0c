package fence

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

const asHolder = "as-holder"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == asHolder {
		fmt.Println(holdAndWrite(context.Background(), os.Args[2], os.Args[3]))
		return
	}
	os.Exit(m.Run())
}

// holdAndWrite takes the lock, and writes once its input ends, whatever has become of its lease.
func holdAndWrite(ctx context.Context, backendURL, source string) error {
	backend, err := dlockurl.Open(ctx, backendURL)
	if err != nil {
		return err
	}
	client, _ := dlock.New(backend, &dlock.Config{TTL: time.Second})
	lease, err := client.Mutex("k").Lock(ctx)
	if err != nil {
		return err
	}
	db, err := sqltest.Connect(source)
	if err != nil {
		return err
	}
	fmt.Println("holding")
	_, _ = io.Copy(io.Discard, os.Stdin)
	return increment(ctx, db, sqltest.Dialect(source), lease)
}

func frozenProcess(r *rig) {
	server := redistest.Start(r)
	self, err := os.Executable()
	testenv.OK(r, err)
	cmd := exec.Command(self, asHolder, server.URL(), r.source)
	input, err := cmd.StdinPipe()
	testenv.OK(r, err)
	holder, err := testenv.Launch(cmd)
	testenv.OK(r, err)
	defer holder.Kill()
	testenv.OK(r, holder.AwaitOutput("holding"))
	thaw := holder.Freeze(r)

	backend, err := dlockurl.Open(r.Context(), server.URL())
	testenv.OK(r, err)
	testenv.OK(r, r.increment(locktest.Wait(r.Context(), locktest.NewClient(r, backend, dlock.Config{}).Mutex("k")).Lease(r)))
	testenv.OK(r, input.Close())
	thaw()

	testenv.OK(r, holder.AwaitOutput(sqlfence.ErrStale.Error()))
	testenv.Equal(r, "the counter", r.counter(), 1)
}
