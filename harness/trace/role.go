package trace

import "strings"

// Role is the part that the sender of a write or a statement plays in a run.
type Role string

// The first three roles are those of the programs that a run starts from releases.
const (
	RoleOperator  Role = "operator"
	RoleCompanion Role = "companion"
	RoleTool      Role = "tool"

	RoleScenario    Role = "scenario"
	RoleControllers Role = "controllers"
	RoleInstaller   Role = "installer"
	// RoleChart is Helm, as it installs or upgrades a release.
	RoleChart Role = "chart"
	// RoleUnknown is the role of a sender that the trace does not name.
	RoleUnknown Role = ""
)

// Writer returns the name under which a trace knows a program, such as "operator v1.11.0".
func (r Role) Writer(release string) string { return string(r) + " " + release }

// IsProgram reports whether the role is that of an operator, a companion or a tool.
func (r Role) IsProgram() bool { return r == RoleOperator || r == RoleCompanion || r == RoleTool }

// RoleOf returns the role of the sender that a By field names. It is the inverse of Role.Writer,
// and the only place that reads such a name.
func RoleOf(by string) Role {
	switch by {
	case ByScenario:
		return RoleScenario
	case ByControllers:
		return RoleControllers
	case ByInstaller:
		return RoleInstaller
	}
	word, _, hasRelease := strings.Cut(by, " ")
	if role := Role(word); hasRelease && (role.IsProgram() || role == RoleChart) {
		return role
	}
	return RoleUnknown
}
