package main

import (
	"os"
	"strconv"

	"golang.org/x/term"

	"github.com/rolldrill/rolldrill/reports"
)

// terminal returns a printer for standard output. $COLUMNS overrides the terminal's own width.
func terminal() reports.Terminal {
	t := reports.Terminal{Writer: os.Stdout}
	fd := int(os.Stdout.Fd())
	if term.IsTerminal(fd) {
		t.Width, _, _ = term.GetSize(fd)
		t.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	columns, err := strconv.Atoi(os.Getenv("COLUMNS"))
	if err == nil && columns > 0 {
		t.Width = columns
	}
	return t
}
