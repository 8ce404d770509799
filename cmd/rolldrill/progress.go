package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// progress keeps one line of a terminal up to date. Elsewhere, or beside other runs, it prints a line for each step.
type progress struct {
	scenario string
	began    time.Time
	live     bool
	done     chan struct{}
	drawing  sync.WaitGroup

	mu           sync.Mutex
	step, detail string
}

func startProgress(scenario string, shared bool) *progress {
	p := &progress{scenario: scenario, began: time.Now(), done: make(chan struct{})}
	p.live = !shared && term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("CI") == "" && os.Getenv("TERM") != "dumb"
	if p.live {
		p.drawing.Go(p.draw)
	}
	return p
}

func (p *progress) show(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if strings.HasPrefix(line, " ") {
		p.detail = line
		return
	}
	if p.step, p.detail = line, ""; !p.live {
		fmt.Fprintln(os.Stderr, p.line())
	}
}

func (p *progress) line() string {
	return fmt.Sprintf("%5.1fs %s: %s%s", time.Since(p.began).Seconds(), p.scenario, p.step, p.detail)
}

func (p *progress) draw() {
	const erase = "\r\x1b[K"
	defer fmt.Fprint(os.Stderr, erase)
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-p.done:
			return
		case <-tick:
		}
		width, _, err := term.GetSize(int(os.Stderr.Fd()))
		if err != nil || width < 2 {
			width = 80
		}
		p.mu.Lock()
		fmt.Fprintf(os.Stderr, "%s%.*s", erase, width-1, p.line())
		p.mu.Unlock()
	}
}

func (p *progress) stop() {
	close(p.done)
	p.drawing.Wait()
}
