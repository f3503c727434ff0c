// Dlock runs commands under a lock that spans machines, and serves the admin API.
package main

import (
	"os"

	"github.com/go-dlock/dlock/cmd/dlock/internal/cli"
)

func main() { os.Exit(cli.Main()) }
