package fesim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

type setting struct {
	key, alias, kind string
	// value is the default. oldDefault is the default of releases before 3.1, if that differs.
	value, oldDefault string
	mutable           bool
}

var settings = []setting{
	{"tablet_sched_max_scheduling_tablets", "max_scheduling_tablets", "int", "10000", "2000", true},
	{"tablet_sched_max_balancing_tablets", "max_balancing_tablets", "int", "500", "100", true},
	{"tablet_sched_disable_balance", "disable_balance", "boolean", "false", "", true},
	{"tablet_sched_disable_colocate_balance", "disable_colocate_balance", "boolean", "false", "", true},
	{"tablet_sched_be_down_tolerate_time_s", "", "long", "900", "", true},
	{"meta_delay_toleration_second", "", "int", "300", "", true},
	{"default_replication_num", "", "short", "3", "", true},
	{"ignore_unknown_log_id", "", "boolean", "false", "", true},
	{"heartbeat_timeout_second", "", "int", "5", "", true},
	{"heartbeat_retry_times", "", "int", "3", "", true},
	{"edit_log_port", "", "int", defaultPorts["edit_log_port"], "", false},
	{"http_port", "", "int", defaultPorts["http_port"], "", false},
	{"query_port", "", "int", defaultPorts["query_port"], "", false},
	{"rpc_port", "", "int", defaultPorts["rpc_port"], "", false},
	{"run_mode", "", "String", "shared_nothing", "", false},
}

// findSetting looks a setting up by its key or alias. An unknown name gives an immutable setting.
func findSetting(name string) setting {
	for _, s := range settings {
		if name != "" && (s.key == name || s.alias == name) {
			return s
		}
	}
	return setting{key: name}
}

// parse returns a value as the FE would print it.
func (s setting) parse(value string) (string, error) {
	if s.kind == "boolean" {
		return strconv.FormatBool(strings.EqualFold(value, "true")), nil
	}
	bits, numeric := map[string]int{"short": 16, "int": 32, "long": 64}[s.kind]
	if !numeric {
		return value, nil
	}
	n, err := strconv.ParseInt(value, 10, bits)
	if err != nil {
		return value, failure("Failed to set config '%s'. err: For input string: %q", s.key, value)
	}
	return strconv.FormatInt(n, 10), nil
}

// valueIn returns the value that a config file gives the setting, or "".
func (s setting) valueIn(conf map[string]string) string {
	if text := cmp.Or(conf[s.key], conf[s.alias]); text != "" {
		value, _ := s.parse(text)
		return value
	}
	return ""
}

func configured(p *Process) map[string]string {
	values := map[string]string{}
	for _, s := range settings {
		if value := s.valueIn(p.Conf); value != "" && s.mutable && p.Role == FE {
			values[s.key] = value
		}
	}
	return values
}

func bootSettings(p *Process) map[string]string {
	values := map[string]string{}
	for _, s := range settings {
		if !p.atLeast("3.1") {
			s.value = cmp.Or(s.oldDefault, s.value)
		}
		if s.mutable {
			values[s.key] = cmp.Or(s.valueIn(p.Conf), s.value)
		}
	}
	return values
}

var setConfig = syntax(`ADMIN SET FRONTEND CONFIG ?\( ?TEXT ?= ?TEXT ?\)( WITH PERSISTENT)?`)

// Assignment returns what a statement sets, by the setting's own name and not an alias. The key is "" for any other statement.
func Assignment(statement string) (key, value string) {
	match := setConfig.FindStringSubmatch(trimStatement(statement))
	if match == nil {
		return "", ""
	}
	s := findSetting(unquote(match[1]))
	value, _ = s.parse(unquote(match[2]))
	return s.key, value
}

// CodePartlySet is the error of an ADMIN SET that has taken effect on the leader, but has not reached every FE.
const CodePartlySet = 5101

// setConfig changes a setting on each FE that is up. An FE that is down never learns of the change, and fails
// the statement afterwards. From 3.5 on it is skipped once it has been marked dead.
func (e executor) setConfig(args []string) (*Table, error) {
	s := findSetting(unquote(args[0]))
	persistent := args[2] != ""
	if persistent && !e.at.atLeast("3.5") {
		return nil, failure("Getting syntax error. Detail message: Unexpected input 'WITH'")
	}
	if !s.mutable {
		err := failure("Config '%s' does not exist or is not mutable", unquote(args[0]))
		if e.at.atLeast("3.5") {
			err = &mysql.MyError{Code: 5102, State: "F0000", Message: err.Message}
		}
		return nil, err
	}
	if persistent {
		return nil, failure("set persisted config failed, because current running mode is not persisted")
	}
	value, err := s.parse(unquote(args[1]))
	if err != nil {
		return nil, err
	}
	unreached := ""
	for _, n := range e.catalog.filter(func(n *node) bool { return n.role == FE }) {
		if n.answers() {
			n.process.settings[s.key] = value
		} else if !e.at.atLeast("3.5") || n.seemsAlive(e.cluster.Now) {
			unreached += fmt.Sprintf("set config for fe[%s] failed: java.net.ConnectException: Connection refused", n.host())
		}
	}
	if unreached != "" {
		return nil, &mysql.MyError{Code: CodePartlySet, State: "F0000", Message: "Set config failed: " + unreached}
	}
	return nil, nil
}

func (e executor) showConfig(args []string) (*Table, error) {
	wildcards := unquote(cmp.Or(args[0], "'%'"))
	pattern := strings.NewReplacer("%", ".*", `\\_`, "_", "_", ".").Replace(regexp.QuoteMeta(wildcards))
	like, err := regexp.Compile("^" + pattern + "$")
	if err != nil {
		return nil, failure("Invalid pattern %s", args[0])
	}
	t := &Table{Columns: strings.Fields("Key AliasNames Value Type IsMutable Comment")}
	for _, s := range settings {
		if like.MatchString(s.key) || (s.alias != "" && like.MatchString(s.alias)) {
			value := cmp.Or(e.at.settings[s.key], s.valueIn(e.at.Conf), s.value)
			t.Rows = append(t.Rows, []string{s.key, "[" + s.alias + "]", value, s.kind, fmt.Sprint(s.mutable), ""})
		}
	}
	slices.SortFunc(t.Rows, slices.Compare)
	return t, nil
}
