// Command pod stands in for the entrypoint and the hooks of a product's image, on real nodes. It passes
// the probes of StarRocks on their default ports, and as an FE answers SQL for a cluster of one.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rolldrill/rolldrill/fakes/fe"
)

func main() {
	if strings.Contains(filepath.Base(os.Args[0]), "prestop") {
		return
	}
	if os.Getenv("COMPONENT_NAME") == "fe" {
		server, err := fe.Listen(fe.Config{Addr: ":9030", HTTPAddr: ":8030", Password: os.Getenv("MYSQL_PWD")})
		if err != nil {
			log.Fatal(err)
		}
		defer server.Close()
	} else {
		for _, address := range []string{":8030", ":8040"} {
			go func() {
				log.Fatal(http.ListenAndServe(address, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
			}()
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
}
