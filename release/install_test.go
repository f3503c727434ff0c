package release

import (
	"archive/zip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

const tag = "v0.0.1"

// publish returns a new repository of the working tree, with a tag.
func publish(t *testing.T) string {
	dir := t.TempDir()
	for file := range strings.SplitSeq(strings.TrimSuffix(run(t, root, nil, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00"), "\x00") {
		info, err := os.Stat(filepath.Join(root, file))
		if os.IsNotExist(err) {
			continue
		}
		testenv.OK(t, err)
		testenv.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
		testenv.OK(t, os.WriteFile(filepath.Join(dir, file), []byte(read(t, root, file)), info.Mode()))
	}
	for _, step := range []string{"init", "add -f .", "-c user.name=test -c user.email=test@localhost commit -m test", "tag " + tag} {
		run(t, dir, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}, "git", strings.Fields(step)...)
	}
	return dir
}

// wantSale uses an installed command in an empty directory.
func wantSale(t *testing.T, program string) {
	shop := serve(t, program, t.TempDir())
	shop.want(http.StatusOK, "PUT /api/v1/products/tea", `{"name":"Tea","stock":3}`)
	shop.want(http.StatusCreated, "POST /api/v1/orders", `{"items":[{"sku":"tea","quantity":1}]}`)
	testenv.Contains(t, shop.want(http.StatusOK, "GET /api/v1/products/tea", ""), `"stock":2`)
	testenv.Contains(t, shop.want(http.StatusOK, "GET /", ""), "assets/console.js")
}

func TestCommandFromAnArchiveSells(t *testing.T) {
	t.Parallel()
	dist := filepath.Join(publish(t), "dist")
	targets := slices.Compact(slices.Sorted(slices.Values([]string{runtime.GOOS + "/" + runtime.GOARCH, "darwin/arm64", "windows/amd64"})))
	run(t, root, nil, filepath.Join(dist, "../scripts/release"), targets...)
	testenv.Equal(t, "archives with the right sum", strings.Count(run(t, dist, nil, "shasum", "-c", "SHA256SUMS"), ": OK"), len(targets))

	windows, err := zip.OpenReader(filepath.Join(dist, "dlock_"+tag+"_windows_amd64.zip"))
	testenv.OK(t, err)
	defer windows.Close()
	testenv.Equal(t, "it has dlock.exe", slices.ContainsFunc(windows.File, func(f *zip.File) bool { return strings.HasSuffix(f.Name, "/dlock.exe") }), true)

	name := fmt.Sprintf("dlock_%s_%s_%s", tag, runtime.GOOS, runtime.GOARCH)
	run(t, dist, nil, "tar", "-xzf", name+".tar.gz")
	testenv.Contains(t, read(t, dist, name, "THIRD-PARTY-LICENCES"), "github.com/gin-gonic/gin\n\nThe MIT License", "preact")
	testenv.Contains(t, run(t, dist, nil, filepath.Join(dist, name, "dlock"), "--version"), tag)
	wantSale(t, filepath.Join(dist, name, "dlock"))
}

// wantInstall installs a command from this clone's latest commit, as from a git URL.
func wantInstall(t *testing.T, moduleDir, command string) (program string) {
	bin, commit := t.TempDir(), strings.TrimSpace(run(t, root, nil, "git", "rev-parse", "HEAD"))
	run(t, bin, []string{"GOBIN=" + bin}, filepath.Join(root, "scripts/pin"), "go", "install", module+"/"+command+"@"+commit)
	program = filepath.Join(bin, filepath.Base(command))
	testenv.Contains(t, run(t, bin, nil, program, "--version"), commit[:12])

	pin := regexp.MustCompile(module + ` (v\S+)`).FindStringSubmatch(run(t, root, nil, "git", "show", "HEAD:"+moduleDir+"/go.mod"))[1]
	testenv.Contains(t, run(t, bin, nil, "go", "version", "-m", program), "dep\t"+module+"\t"+pin)
	return program
}

func TestCommandFromGoInstallSells(t *testing.T) {
	t.Parallel()
	wantSale(t, wantInstall(t, "cmd/dlock", "cmd/dlock"))
}

func TestDlockopsInstallsTheSameWay(t *testing.T) {
	t.Parallel()
	testenv.Contains(t, run(t, t.TempDir(), nil, wantInstall(t, "ops", "ops/cmd/dlockops"), "--help"), "forecast")
}
