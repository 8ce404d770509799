package trace_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestRoleOf(t *testing.T) {
	for by, want := range map[string]trace.Role{
		"operator v1.11.0":                   trace.RoleOperator,
		trace.RoleCompanion.Writer("kruise"): trace.RoleCompanion,
		trace.RoleTool.Writer("operator v2"): trace.RoleTool,
		trace.ByScenario:                     trace.RoleScenario,
		trace.ByControllers:                  trace.RoleControllers,
		trace.ByInstaller:                    trace.RoleInstaller,
		"":                                   trace.RoleUnknown,
		"operator":                           trace.RoleUnknown,
		"scenario x":                         trace.RoleUnknown,
	} {
		NewWithT(t).Expect(trace.RoleOf(by)).To(Equal(want), by)
	}
}
