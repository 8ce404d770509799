package fesim

import (
	"fmt"
	"net/http"
)

// Handler is the HTTP API of one FE.
func (c *Cluster) Handler(at *Process) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !at.serves() {
			panic(http.ErrAbortHandler)
		}
		cat := at.Meta.catalog
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/api/health":
			// A real FE also reports OK without a quorum.
			backends := cat.filter(func(n *node) bool { return n.role == BE })
			online := cat.filter(func(n *node) bool { return n.role == BE && n.seemsAlive(c.Now) })
			fmt.Fprintf(w, `{"status":"OK","total_backend_num":%d,"online_backend_num":%d}`, len(backends), len(online))
		case "/api/bootstrap":
			fmt.Fprint(w, `{"status":"OK","msg":"Success","replayedJournalId":0,"queryPort":0,"rpcPort":0,"feStartTime":0}`)
		case "/api/v2/feature":
			features := ""
			if cat.sharedData {
				features = `{"name":"multi-warehouse"}`
			}
			fmt.Fprintf(w, `{"status":"OK","version":%q,"features":[%s]}`, at.buildVersion(), features)
		default:
			http.NotFound(w, r)
		}
	})
}
