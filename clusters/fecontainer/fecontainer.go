// Package fecontainer runs one StarRocks FE in a container, through testcontainers-go.
package fecontainer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/netip"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"k8s.io/apimachinery/pkg/util/wait"
)

// DefaultImage is pinned to a patch release: tags such as 3.3-latest float.
const DefaultImage = "starrocks/fe-ubuntu:3.3.11"

const (
	queryPort    = "9030/tcp"
	httpPort     = "8030/tcp"
	startTimeout = 5 * time.Minute
	loopback     = "127.0.0.1"
)

// FE is a running container. Root has no password.
type FE struct {
	// Addr speaks MySQL, and URL is the root of the HTTP API. Both are on loopback.
	Addr, URL string

	container testcontainers.Container
}

// Check says what is missing for a container to be started and reached on loopback.
func Check(ctx context.Context) (err error) {
	// The library panics if it finds no engine.
	defer func() {
		if cause := recover(); cause != nil {
			err = noEngine(fmt.Errorf("%v", cause))
		}
	}()
	provider, err := testcontainers.NewDockerProvider(testcontainers.WithLogger(silent))
	if err != nil {
		return noEngine(err)
	}
	defer provider.Close()
	if err := provider.Health(ctx); err != nil {
		return noEngine(err)
	}
	host, err := provider.DaemonHost(ctx)
	if err != nil {
		return noEngine(err)
	}
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("testcontainers would reach containers at %s, and rolldrill dials only loopback; "+
			"if the Docker engine shares this machine's network, set TESTCONTAINERS_HOST_OVERRIDE=%s", host, loopback)
	}
	return nil
}

var silent = log.New(io.Discard, "", 0)

func noEngine(cause error) error {
	return fmt.Errorf("the FE container needs a Docker engine, and none answers (start one, or set DOCKER_HOST): %w", cause)
}

// Start returns once the FE leads its cluster of one. It pulls the image, by default DefaultImage, if that is absent.
func Start(ctx context.Context, image string) (*FE, error) {
	if err := Check(ctx); err != nil {
		return nil, err
	}
	image = cmp.Or(image, DefaultImage)
	started, err := testcontainers.Run(ctx, image,
		testcontainers.WithLogger(silent),
		// The image's own entrypoint script would first look for other FEs for 30 seconds.
		testcontainers.WithCmd("bash", "/opt/starrocks/fe/bin/start_fe.sh", "--host_type", "FQDN", "--logconsole"),
		testcontainers.WithExposedPorts(queryPort, httpPort),
		testcontainers.WithConfigModifier(func(c *container.Config) { c.Hostname = "fe" }),
		testcontainers.WithHostConfigModifier(func(c *container.HostConfig) {
			local := []network.PortBinding{{HostIP: netip.MustParseAddr(loopback)}}
			c.PortBindings = network.PortMap{network.MustParsePort(queryPort): local, network.MustParsePort(httpPort): local}
		}),
	)
	fe := &FE{container: started}
	if err == nil {
		err = fe.await(ctx)
	}
	if err != nil {
		// Run may have made a container although it failed.
		stopErr := fe.Stop()
		return nil, errors.Join(fmt.Errorf("starting the FE container from %s: %w", image, err), stopErr)
	}
	return fe, nil
}

// ForRun returns a value for the FE field of harness.Options. Each run gets a container of its own.
func ForRun(image string) func(context.Context) (address string, stop func() error, err error) {
	return func(ctx context.Context) (string, func() error, error) {
		fe, err := Start(ctx, image)
		if err != nil {
			return "", nil, err
		}
		return fe.Addr, fe.Stop, nil
	}
}

// Stop removes the container.
func (fe *FE) Stop() error {
	return testcontainers.TerminateContainer(fe.container, testcontainers.StopTimeout(0))
}

func (fe *FE) await(ctx context.Context) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		state, err := fe.container.State(ctx)
		if err != nil {
			return false, err
		}
		if !state.Running {
			return false, fmt.Errorf("it exited with status %d", state.ExitCode)
		}
		last = fe.probe(ctx)
		return last == nil, nil
	})
	if err != nil {
		return errors.Join(err, last, fe.logTail(context.WithoutCancel(ctx)))
	}
	return nil
}

// probe fills in Addr and URL, and sends a statement that only a leader can answer.
func (fe *FE) probe(ctx context.Context) error {
	query, err := fe.container.MappedPort(ctx, queryPort)
	if err != nil {
		return err
	}
	web, err := fe.container.MappedPort(ctx, httpPort)
	if err != nil {
		return err
	}
	fe.Addr = net.JoinHostPort(loopback, query.Port())
	fe.URL = "http://" + net.JoinHostPort(loopback, web.Port())
	config := mysql.NewConfig()
	config.User = "root"
	config.Net = "tcp"
	config.Addr = fe.Addr
	config.Logger = &mysql.NopLogger{}
	config.ReadTimeout = 10 * time.Second
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	_, err = db.ExecContext(ctx, "SHOW FRONTENDS")
	return err
}

func (fe *FE) logTail(ctx context.Context) error {
	logs, err := fe.container.Logs(ctx)
	if err != nil {
		return err
	}
	defer logs.Close()
	text, _ := io.ReadAll(logs)
	return fmt.Errorf("end of its log:\n%s", text[max(0, len(text)-1500):])
}
