package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/clusters/images"
	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/gomodule"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

// These are the files that import and init may write. The harness chooses the last three names.
const (
	scenarioFile = "scenario.yaml"
	objectsFile  = "objects.yaml"
	keptFile     = "kept.txt"
	profileFile  = "profile.yaml"
)

// moduleDir is the default folder of init --go. The working directory is likely to be the operator's module.
const moduleDir = "upgradetest"

// scaffolder is the import or the init command. Both write a scenario folder for a user's resources.
type scaffolder struct {
	fleet fleetFlags
	out   string
	// goTest asks for a Go module that plays the scenario.
	goTest bool
}

func importCommand() *cobra.Command {
	c := &scaffolder{}
	cmd := &cobra.Command{
		Use:   "import -f DUMP --out DIR",
		Short: "Turn a dump into a scenario folder that holds no secret",
		Example: "  kubectl get starrocksclusters,sts,svc,cm,secrets,pods -o yaml | rolldrill import -f - --out incident\n" +
			"  rolldrill import --context production -n analytics --out incident",
		RunE: func(cmd *cobra.Command, args []string) error { return c.runImport(cmd.Context(), args) },
	}
	c.fleet.addFlags(cmd.Flags())
	c.fleet.addLiveClusterFlags(cmd.Flags())
	cmd.Flags().StringVar(&c.out, "out", "", "`folder` to write")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

func initCommand() *cobra.Command {
	c := &scaffolder{}
	cmd := &cobra.Command{
		Use:     "init -f FILE...",
		Short:   "Write a starting scenario, and a profile if none is built in, for your resources",
		Example: "  rolldrill init -f config/samples/cache.yaml --from git:.@v1.0.0 --to git:.@HEAD",
		RunE: func(cmd *cobra.Command, args []string) error {
			if c.goTest && !cmd.Flags().Changed("out") {
				c.out = moduleDir
			}
			return c.runInit(cmd.Context(), args)
		},
	}
	c.fleet.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&c.out, "out", ".", "`folder` to write; with --go, "+moduleDir+" by default")
	cmd.Flags().BoolVar(&c.goTest, "go", false, "also write a Go test, in a module of its own")
	return cmd
}

// runImport saves a scenario with a copy of the resources.
func (c *scaffolder) runImport(ctx context.Context, args []string) error {
	s, err := c.fleet.load(ctx, args)
	if err != nil {
		return err
	}
	s.Name = "incident"
	if err := c.readEnums(ctx, s); err != nil {
		return err
	}
	if err := c.save(s, scenarioFile, objectsFile, keptFile); err != nil {
		return err
	}
	if slices.ContainsFunc(s.Setup, func(step harness.Step) bool { return step.Apply == objectsFile }) {
		fmt.Printf("Free text that is not known to be safe was replaced. Before you share the folder, read what was kept: %s\n", filepath.Join(c.out, keptFile))
	}
	return nil
}

// readEnums checks the scenario against its releases, if it has any. That shows it their CRDs, whose enums it then keeps.
// A mistake is only a note, since the folder may be played on another machine.
func (c *scaffolder) readEnums(ctx context.Context, s harness.Scenario) error {
	if len(s.Releases) == 0 {
		return nil
	}
	err := harness.Validate(ctx, s, harness.Options{Progress: printProgress, Images: images.Extract})
	if _, badInput := errors.AsType[*harness.InputError](err); err != nil && !badInput {
		return exitError{statusInconclusive, err}
	}
	if err != nil && c.fleet.From != "" && c.fleet.To != "" {
		fmt.Println("note: the scenario cannot be played here as it is:", result.Plain(err.Error()))
	}
	return nil
}

// runInit saves a scenario that applies the user's own files.
func (c *scaffolder) runInit(ctx context.Context, args []string) error {
	s, err := c.fleet.load(ctx, args)
	if err != nil {
		return err
	}
	s.Setup = []harness.Step{{Operator: "old"}}
	for _, path := range c.fleet.Paths {
		if path == "-" {
			return errors.New("a scenario cannot name standard input; give a file, or use import")
		}
		s.Setup = append(s.Setup, harness.Step{Apply: path})
	}
	s.Steps = []harness.Step{{Operator: "new"}}
	if !c.goTest {
		return c.save(s, scenarioFile)
	}
	if err := c.save(s, append([]string{scenarioFile}, gomodule.Files...)...); err != nil {
		return err
	}
	if err := gomodule.Write(c.out, version(), s.Releases); err != nil {
		return err
	}
	when := "or as a Go test"
	if c.fleet.From == "" || c.fleet.To == "" {
		when += ", once the scenario names old and new under releases"
	}
	dir := shellescape.Quote(c.out)
	fmt.Printf("%s. Go cannot fetch rolldrill's module, so first give the absolute path of your clone of it:\n", when)
	fmt.Printf("  go -C %s mod edit -replace github.com/rolldrill/rolldrill=/path/to/rolldrill\n", dir)
	fmt.Printf("  cd %s && go mod tidy && GOWORK=off go test -count=1 -timeout=30m\n", dir)
	return nil
}

// save writes the scenario and says how to play it. It refuses to overwrite the given files, or a profile.
func (c *scaffolder) save(s harness.Scenario, written ...string) error {
	if s.Profile == profileFile {
		written = append(written, profileFile)
	}
	for _, name := range written {
		path := filepath.Join(c.out, name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists; move it, or choose another --out", path)
		}
	}
	file := filepath.Join(c.out, scenarioFile)
	if err := s.Save(file); err != nil {
		return err
	}
	for _, note := range s.Notes() {
		fmt.Println("note:", result.Plain(note))
	}
	command := "rolldrill run " + shellescape.Quote(file)
	for _, name := range []string{"old", "new"} {
		if s.Releases[name] == "" {
			command += " --release " + name + "=REF"
		}
	}
	fmt.Printf("wrote %s; play it with:\n  %s\n", file, command)
	return nil
}
