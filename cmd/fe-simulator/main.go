// Command fe-simulator serves a simulated StarRocks FE. It ignores arguments after its flags, so
// that an image which has it for an entrypoint takes the real image's command.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/rolldrill/rolldrill/fakes/fe"
)

func main() {
	var config fe.Config
	flag.StringVar(&config.Addr, "mysql", "127.0.0.1:9030", "`address` for MySQL clients")
	flag.StringVar(&config.HTTPAddr, "http", "127.0.0.1:8030", "`address` of the HTTP API")
	flag.StringVar(&config.Version, "version", "3.3.11", "StarRocks `version` to play")
	flag.BoolVar(&config.SharedData, "shared-data", false, "run in shared-data mode")
	flag.IntVar(&config.Frontends, "fe", 1, "number of FEs")
	flag.IntVar(&config.Backends, "be", 0, "number of BEs")
	flag.IntVar(&config.ComputeNodes, "cn", 0, "number of CNs")
	flag.Parse()
	server, err := fe.Listen(config)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	log.Printf("MySQL on %s, HTTP on %s", server.Addr, server.URL)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
}
