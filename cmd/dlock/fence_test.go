//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

func TestFenceOnEveryDatabase(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, server *sqltest.Server) {
		source := server.NewDatabase(t)
		fence := func(line string) *testenv.Process {
			cmd := command(t, t.TempDir(), strings.Fields("fence "+line)...)
			cmd.Env = append(cmd.Env, "DLOCK_DB="+source)
			return launch(t, cmd)
		}
		wantExit(t, fence("reset"), 1, "dlock_fences")

		db, dialect, err := sqlurl.Open(source)
		testenv.OK(t, err)
		defer db.Close()
		old := map[sqlfence.Dialect]string{sqlfence.SQLite: "x'6f6c64'", sqlfence.MySQL: "'old'", sqlfence.PostgreSQL: "'old'"}[dialect]
		for _, statement := range append(dialect.Schema(), "INSERT INTO dlock_fences VALUES ("+old+", 7, 'd', 0)", "INSERT INTO dlock_fence_state VALUES (1, 'd', 0)") {
			_, err := db.ExecContext(t.Context(), statement)
			testenv.OK(t, err)
		}
		floor := func() (n int) {
			testenv.OK(t, db.QueryRowContext(t.Context(), "SELECT coalesce(max(token_floor), 0) FROM dlock_fence_state").Scan(&n))
			return n
		}
		wantExit(t, fence("prune --unused-for 1h"), 0, "deleted: 1")
		testenv.Equal(t, "the floor", floor(), 7)
		wantExit(t, fence("reset"), 0)
		testenv.Equal(t, "the floor", floor(), 0)
	})
}

func TestFenceShowsNoPassword(t *testing.T) {
	t.Parallel()
	port, err := testenv.ReservePort()
	testenv.OK(t, err)
	defer port.Free()
	for form, status := range map[string]int{
		"postgres://app:hunter2@$H/shop":             69,
		"mysql://app:hunter2@$H/shop":                69,
		"postgres://app:hunter2@$H/shop?sslmode=no":  64,
		"postgres://app:1/hunter2@$H/shop":           64,
		"mysql://app:hunter2%@$H/shop":               64,
		"mysql://app:hunter2@$H/shop?timeout=x":      64,
		"app:hunter2@tcp($H)/shop":                   64,
		"host=127.0.0.1 user=app password=hunter2 x": 64,
	} {
		p := launch(t, command(t, t.TempDir(), "fence", "reset", "--db", strings.Replace(form, "$H", port.Addr, 1)))
		wantExit(t, p, status)
		testenv.Equal(t, "passwords in "+p.Output.String(), p.Output.Count("hunter2"), 0)
	}
}
