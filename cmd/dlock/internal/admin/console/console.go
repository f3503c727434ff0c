// Package console holds the web console, as built from web/src.
package console

import "embed"

// Files has what "npm run build" makes, under dist. That is committed, so that Go
// alone can build the command.
//
//go:embed dist
var Files embed.FS
