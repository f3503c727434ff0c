package release

// The workspace builds with the highest version that any of its modules requires.
// These imports keep in this module's go.mod the newest versions of what the
// command does not use, so that the library is tested with those too.
import (
	_ "github.com/felixge/httpsnoop"
	_ "github.com/go-co-op/gocron/v2"
	_ "go.opentelemetry.io/otel/sdk/metric"
	_ "gorm.io/driver/mysql"
	_ "gorm.io/driver/postgres"
)
