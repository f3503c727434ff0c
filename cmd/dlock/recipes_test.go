//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// recipes returns the blocks of code in docs/http.md that are in language.
func recipes(t *testing.T, language string) (blocks []string) {
	page, err := os.ReadFile("../../docs/http.md")
	testenv.OK(t, err)
	for _, found := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, found[1])
	}
	return blocks
}

func TestRecipesForOtherLanguages(t *testing.T) {
	t.Parallel()
	testenv.Require(t, "curl")
	testenv.Require(t, "python3")
	dir, url := t.TempDir(), redistest.Start(t).URL()
	service := serve(t, dir, adminToken, "--backend", url, "--shop", "off")
	service.await()
	secret, err := command(t, dir, "token", "create", "etl", "--role", "locker", "--prefix", "jobs:").Output()
	testenv.OK(t, err)
	backend, err := dlockurl.Open(t.Context(), url)
	testenv.OK(t, err)
	client := locktest.NewClient(t, backend, dlock.Config{})

	// The work of each says that it has started, and ends once there is a file "stop".
	const work = "#!/bin/sh\necho working\nuntil rm stop 2>/dev/null; do sleep 0.02; done\n"
	testenv.OK(t, os.WriteFile(filepath.Join(dir, "report.sh"), []byte(work), 0o700))
	python := recipes(t, "python")
	for _, recipe := range []struct{ key, program, script, loss string }{
		{"jobs:report", "sh", recipes(t, "sh")[1], "410"},
		{"jobs:import", "python3", python[0] + "batches = [1]\ndef load(batch, fencing_token): os.system('./report.sh')\n" + python[1], "LockLost"},
	} {
		start := func(script string) *testenv.Process {
			holder := locktest.Take(t, client.Mutex(recipe.key))
			cmd := exec.Command(recipe.program, "-c", script)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "no_proxy=*",
				"DLOCK_URL="+announcedURL.FindStringSubmatch(service.Output.String())[1], "DLOCK_TOKEN="+strings.TrimSpace(string(secret)))
			p := launch(t, cmd)
			testenv.Await(t, "it waits", func() bool { return len(locktest.Inspect(t, client, recipe.key).Waiters) == 1 })
			testenv.OK(t, holder.Unlock())
			testenv.OK(t, p.AwaitOutput("working"))
			locktest.WantBusy(t, client.Mutex(recipe.key))
			return p
		}
		stop := func() { testenv.OK(t, os.WriteFile(filepath.Join(dir, "stop"), nil, 0o600)) }

		p := start(recipe.script)
		stop()
		wantExit(t, p, 0)
		locktest.WantFree(t, client.Mutex(recipe.key))

		p = start(strings.Replace(recipe.script, "ttl=30", "ttl=3", 1))
		locktest.Revoke(t, client, recipe.key)
		if recipe.program == "python3" { // whose last check asks nobody, and must be right once a successor has entered
			testenv.OK(t, locktest.Wait(t.Context(), client.Mutex(recipe.key)).Lease(t).Unlock())
		}
		stop()
		testenv.Equal(t, "it succeeded without the lock", p.ExitCode(t) == 0, false)
		testenv.Contains(t, p.Output.String(), recipe.loss)
	}
}
