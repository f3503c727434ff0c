package admin_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

// The console is meant to be mounted in apps that have neither a database nor a shop.
func TestConsoleAndShopAreIndependent(t *testing.T) {
	t.Parallel()
	const internal = "github.com/go-dlock/dlock/cmd/dlock/internal/"
	for tree, forbidden := range map[string][]string{
		"console": {
			internal + "shop", internal + "access", internal + "database", internal + "sqlurl",
			"github.com/go-sql-driver/", "github.com/jackc/", "modernc.org/", "gorm.io/", "github.com/jmoiron/sqlx", "github.com/pressly/goose",
		},
		"shop": {internal + "console"},
	} {
		listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", internal+tree+"/...").Output()
		testenv.OK(t, err)
		testenv.Contains(t, string(listed), internal+tree+"\n")
		for path := range strings.FieldsSeq(string(listed)) {
			if slices.ContainsFunc(forbidden, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
				t.Errorf("%s depends on %s", tree, path)
			}
		}
	}
}
