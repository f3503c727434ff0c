package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"

	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/internal/testenv"
)

// loadFrom returns the settings that a file and flags give.
func loadFrom(t *testing.T, yaml string, flags ...string) (*settings, error) {
	s, cmd, path := newSettings(), new(cobra.Command), filepath.Join(t.TempDir(), "dlock.yaml")
	testenv.OK(t, os.WriteFile(path, []byte(yaml), 0o600))
	s.register(cmd.Flags())
	testenv.OK(t, cmd.ParseFlags(append(flags, "--config", path)))
	err := s.load(cmd)
	s.Database.Source = strings.TrimPrefix(s.Database.Source, filepath.Dir(path)+string(filepath.Separator))
	return s, err
}

// changed lists the settings that differ from their defaults.
func changed(t *testing.T, yaml string, flags ...string) string {
	t.Helper()
	s, err := loadFrom(t, yaml, flags...)
	testenv.OK(t, err)
	var parts []string
	for i, usual := range newSettings().table {
		if text := s.table[i].value.String(); text != usual.value.String() {
			parts = append(parts, usual.key+"="+text)
		}
	}
	return strings.Join(parts, " ")
}

func sample(t *testing.T) string {
	text, err := os.ReadFile("../../../../configs/dlock.yaml")
	testenv.OK(t, err)
	return string(text)
}

func TestSampleHasEveryKeyAndTrueDefaults(t *testing.T) {
	uncommented := regexp.MustCompile(`(?m)^( *)# ([a-z_]+:( .*)?)$`).ReplaceAllString(sample(t), "$1$2")
	testenv.Equal(t, "the settings", changed(t, uncommented), changed(t, sample(t)))
	for _, entry := range newSettings().table {
		testenv.Contains(t, uncommented, entry.key[strings.Index(entry.key, ".")+1:]+":")
	}
}

func TestFlagsOverrideVariablesWhichOverrideTheFile(t *testing.T) {
	t.Setenv("DLOCK_STRIPES", "2")
	t.Setenv("DLOCK_QUEUE_CAPACITY", "2\n")
	t.Setenv("DLOCK_STRATEGY", "")
	got := changed(t, "stripes: 1\nqueue: {capacity: 1}\nstrategy: atomic\n", "--stripes", "3")
	testenv.Equal(t, "the settings", got, "strategy=atomic stripes=3 queue.capacity=2")
}

func TestFileAsPeopleWriteItGivesTheSame(t *testing.T) {
	const clean = "shop: off\nstrategy: queue\nstripes: 8\ntrusted_proxies: [127.0.0.1, 10.0.0.0/8]\nlog:\n  level: warn\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	testenv.OK(t, err)
	for _, yaml := range []string{
		clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), utf16, "---\n" + clean + "---\n",
		"shop: False\nstrategy: ' Queue'\nstripes: 08\ntrusted_proxies: 127.0.0.1, 10.0.0.0/8\nlog.level: WARN\nttl: 10\nlisten:\nqueue:\n",
		`{"shop": false, "strategy": "queue", "stripes": "8", "trusted_proxies": ["127.0.0.1", "10.0.0.0/8"], "log": {"level": "warn"}}`,
	} {
		testenv.Equal(t, yaml, changed(t, yaml), "shop=off strategy=queue stripes=8 trusted_proxies=127.0.0.1,10.0.0.0/8 log.level=warn")
	}
	testenv.Equal(t, "an empty file", changed(t, "# nothing\n"), "")
}

func TestMistakeInTheFileIsNamedWithoutItsValue(t *testing.T) {
	for yaml, cause := range map[string]string{
		"ttl: 5\nstrategey: hunter2":              `dlock.yaml:2: unknown key "strategey"`,
		"redis_pool:\n  pool_size: 5":             `unknown key "redis_pool.pool_size"; here there are size, max_idle`,
		"redis_pool:\nsize: 5":                    `unknown key "size"`,
		"redis_pool: 5":                           `dlock.yaml:1: want lines`,
		"stripes: 1\nstripes: 2":                  "dlock.yaml:2: stripes is given twice",
		"stripes: 65":                             "stripes: want a whole number of at least 1 and at most 64",
		"strategy: [lock]":                        "strategy takes a single value",
		"strategy: fast":                          "lock, striped, optimistic, atomic, queue",
		"ttl: 5ms":                                "at least 100ms",
		"db: ''":                                  "db: it is empty",
		"db:postgres://app:hunter2@db":            "with a space after the colon",
		"db: postgres://app:hunter2@db\n\tttl: 5": "indented with spaces",
		"ttl: 5\ndb:postgres://app:hunter2@db: x": "unknown key",
		"admin_token: !hunter2":                   "quotes",
		"admin_token: &hunter2":                   "quotes",
		"{admin_token hunter2}":                   "unknown key",
		"admin_token: *hunter2":                   "quotes",
		"jobs: {prune: daily}":                    "jobs.prune: want a line of a crontab",
		"jobs: {prune: TZ=UTC}":                   "followed by the times",
		"jobs: {prune: 0 0 30 2 *}":               "never comes",
		"jobs:\n  prune: */5 * * * *":             "quotes",
		"redis_pool: {size: 5, min_idle: 6}":      "must not exceed its size",
		"burst: 5":                                "needs --rate-limit",
		"# \xb2\xe8":                              "UTF-8",
		strings.Repeat("# long\n", 1<<18):         "1 MiB",
	} {
		_, err := loadFrom(t, yaml)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %q", yaml, err, cause)
		}
	}
}

func TestSamplesPoolReachesEveryKindOfRedis(t *testing.T) {
	s, err := loadFrom(t, sample(t), "--redis-pool-min-idle", "0") // or it would connect
	testenv.OK(t, err)
	testenv.Contains(t, changed(t, sample(t)), "redis_pool.size=50 redis_pool.max_idle=20 redis_pool.min_idle=10")
	for url, want := range map[string]string{
		"redis://127.0.0.1:1":                        "50 20 2s",
		"redis://127.0.0.1:1/2?pool_size=7":          "7 20 2s",
		"unix:///nowhere":                            "50 20 2s",
		"redis+sentinel://127.0.0.1:1?master_name=m": "50 20 2s",
		"redis+cluster://127.0.0.1:1":                "50 20 2s",
	} {
		rdb, _, err := dlockurl.OpenRedis(s.pool.applyTo(url))
		testenv.OK(t, err)
		switch client := rdb.(type) {
		case *redis.Client:
			testenv.Equal(t, url, fmt.Sprint(client.Options().PoolSize, client.Options().MaxIdleConns, client.Options().PoolTimeout), want)
		case *redis.ClusterClient:
			testenv.Equal(t, url, fmt.Sprint(client.Options().PoolSize, client.Options().MaxIdleConns, client.Options().PoolTimeout), want)
		}
		testenv.OK(t, rdb.Close())
	}
	for _, url := range []string{"redlock://127.0.0.1:1,127.0.0.1:2,127.0.0.1:3", "zk://127.0.0.1:1", "mem://"} {
		backend, err := dlockurl.Open(t.Context(), s.pool.applyTo(url))
		testenv.OK(t, err)
		testenv.OK(t, backend.Close())
	}
}
