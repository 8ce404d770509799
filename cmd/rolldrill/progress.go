package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// printProgress prints a line of progress that belongs to no run.
func printProgress(line string) { fmt.Fprintln(os.Stderr, line) }

// progress shows how far one run has got. If the run has a terminal to itself, one line is redrawn in place.
// Otherwise a line is printed for each step, and now and then within a long one.
type progress struct {
	scenario string
	began    time.Time
	inPlace  bool
	done     chan struct{}
	drawing  sync.WaitGroup

	mu           sync.Mutex
	step, detail string
	printedAt    time.Time
}

// detailInterval is the least time between a printed line and the next detail that is printed.
const detailInterval = 30 * time.Second

func startProgress(scenario string, besideOtherRuns bool) *progress {
	p := &progress{
		scenario: scenario,
		began:    time.Now(),
		inPlace:  !besideOtherRuns && stderrIsInteractive(),
		done:     make(chan struct{}),
	}
	if p.inPlace {
		p.drawing.Go(p.drawUntilStopped)
	}
	return p
}

func stderrIsInteractive() bool {
	return term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("CI") == "" && os.Getenv("TERM") != "dumb"
}

// show takes a line of harness.Options.Progress, where an indented line is a detail of the current step.
func (p *progress) show(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	isDetail := strings.HasPrefix(line, " ")
	if isDetail {
		p.detail = line
	} else {
		p.step, p.detail = line, ""
	}
	if !p.inPlace && (!isDetail || time.Since(p.printedAt) >= detailInterval) {
		p.printedAt = time.Now()
		fmt.Fprintln(os.Stderr, p.line())
	}
}

// line must be called with mu held.
func (p *progress) line() string {
	return fmt.Sprintf("%5.1fs %s: %s%s", time.Since(p.began).Seconds(), p.scenario, p.step, p.detail)
}

const eraseLine = "\r\x1b[K"

func (p *progress) drawUntilStopped() {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			p.draw()
		case <-p.done:
			fmt.Fprint(os.Stderr, eraseLine)
			return
		}
	}
}

// draw cuts the line to the terminal's width, because a line that wraps cannot be erased.
func (p *progress) draw() {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || width < 2 {
		width = 80
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(os.Stderr, "%s%.*s", eraseLine, width-1, p.line())
}

func (p *progress) stop() {
	close(p.done)
	p.drawing.Wait()
}
