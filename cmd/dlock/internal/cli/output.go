package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"github.com/go-dlock/dlock/internal/display"
)

// Whoever can write to a store chooses the names in it, so nothing from one
// reaches the terminal but through this file.

// say prints to standard error, under the program's name.
func say(message string) {
	fmt.Fprintln(os.Stderr, "dlock:", display.Tame(strings.TrimPrefix(message, "dlock: ")))
}

// remark is like say, for a person at a terminal only: cron would mail it.
func remark(message string) {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		say(message)
	}
}

// printText fails if the output cannot be written, as on a full disk.
func printText(text string) error {
	if _, err := fmt.Print(display.Tame(text)); err != nil {
		return exit{exitFailure, err}
	}
	return nil
}

func printJSON[T any](value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return exit{exitFailure, err}
	}
	return printText(string(text) + "\n")
}

// A table is rows of cells, the first of them the headings.
type table display.Table

func (t table) String() string { return display.Table(t).Align(runewidth.StringWidth) }

const unknown = "-"

func span(millis *int64) string {
	if millis == nil {
		return unknown
	}
	return display.Span(time.Duration(*millis) * time.Millisecond)
}
