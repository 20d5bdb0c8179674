package host

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/internal/folder"
	"github.com/outrigger-project/outrigger/plugins/internal/manifest"
	"github.com/outrigger-project/outrigger/plugins/internal/process"
	"github.com/outrigger-project/outrigger/plugins/internal/sandbox"
)

type pluginObject = installers.Object[pluginSpec, pluginStatus]

// pluginSpec is all that the API can ask of a plugin. It names no file.
type pluginSpec struct {
	_ struct{} `doc:"What an administrator asks of a plugin. All else is in its NAME.yaml."`

	Disabled     bool   `json:"disabled,omitempty" doc:"Stops the plugin, and lifts its admission hooks from others' kinds. Its stored objects can still be read."`
	RestartToken string `json:"restartToken,omitempty" maxLength:"128" doc:"Any change to this text restarts the plugin, and tries its files again."`
}

type pluginStatus struct {
	Version    string   `json:"version,omitempty" column:"Version" doc:"The version that the plugin reports, or else the start of its checksum."`
	State      state    `json:"state" column:"State" selectable:"true" enum:"Starting,Running,Sleeping,Restarting,Failed,Disabled,Absent" doc:"What the plugin is doing."`
	PID        int      `json:"pid,omitempty" column:"PID" doc:"The id of its process, if it has one."`
	Restarts   int      `json:"restarts" column:"Restarts" doc:"Restarts after a failure or on request, since the server started. Waking is not one."`
	Memory     string   `json:"memory,omitempty" column:"Memory" doc:"The resident memory of its process, on Linux."`
	Confined   bool     `json:"confined" column:"Confined" doc:"Whether its user or its paths keep it out of the server's data. If not, it is as trusted as the server."`
	LastError  string   `json:"lastError,omitempty" column:"Last Error" doc:"Why its files were refused, and why its process last failed."`
	StderrTail []string `json:"stderrTail,omitempty" doc:"The last lines of its standard error."`
	SHA256     string   `json:"sha256,omitempty" column:"SHA256,wide" doc:"The checksum of the executable that is served."`
	Groups     []string `json:"groups,omitempty" doc:"The API groups that it owns."`
	Withheld   []string `json:"withheld,omitempty" doc:"What it offers that is left out, for want of a grant in its NAME.yaml."`
}

type state string

const (
	stateStarting   state = "Starting"
	stateRunning    state = "Running"
	stateSleeping   state = "Sleeping"
	stateRestarting state = "Restarting"
	stateFailed     state = "Failed"
	stateDisabled   state = "Disabled"
	stateAbsent     state = "Absent"
)

// report is the part of a plugin's status that cannot be read off its state.
type report struct {
	restarts       int
	refusal, crash string
	groups         []string
}

// conclude records how a pass of run went.
func (p *plugin) conclude(err error, asked int) {
	var refusal, before string
	if err != nil {
		refusal = err.Error()
	}
	groups := p.ownedGroups()
	p.update(func() { before, p.report.refusal, p.report.groups, p.heeded = p.report.refusal, refusal, groups, asked })
	if err != nil && refusal != before && !errors.Is(err, folder.ErrUnfinished) {
		p.log.Error("cannot load the plugin", "error", err)
	}
}

func (p *plugin) ownedGroups() (groups []string) {
	for group, owner := range p.host.cfg.Server.Owners() {
		if owner == p.name {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return groups
}

// object returns the plugin as the API shows it, or nil if nothing is left of
// it. The caller holds mu.
func (p *plugin) object() *pluginObject {
	state := p.state()
	if state == stateAbsent && len(p.report.groups) == 0 {
		return nil
	}
	problems := slices.DeleteFunc([]string{p.report.refusal, p.report.crash}, func(text string) bool { return text == "" })
	obj := &pluginObject{Spec: p.record.Spec, Status: pluginStatus{
		State: state, Restarts: p.report.restarts, LastError: brief(strings.Join(problems, "; ")), Groups: p.report.groups,
	}}
	obj.Name, obj.CreationTimestamp, obj.Labels, obj.Annotations = p.name, p.record.Created, p.record.Labels, p.record.Annotations
	id := sha256.Sum256([]byte(p.name))
	obj.UID = types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]))

	served := p.record.Good
	if s := p.serving; s != nil && !s.retired {
		served, obj.Status.Withheld, obj.Status.Confined = s.release, s.offer.withheld, s.confined
		if s.running != nil {
			obj.Status.PID = s.running.PID()
		}
	}
	if served != nil {
		obj.Status.Version, obj.Status.SHA256 = served.version(), served.SHA256
	}
	return obj
}

func (p *plugin) state() state {
	s := p.serving
	live := s != nil && !s.retired
	switch {
	case !live && !p.present():
		return stateAbsent
	case p.record.Spec.Disabled:
		return stateDisabled
	case !live && p.halted != nil && p.report.refusal != "":
		return stateFailed
	case live && s.running != nil:
		return stateRunning
	case live && s.down:
		return stateRestarting
	case live && s.asleep:
		return stateSleeping
	}
	return stateStarting
}

// measured returns obj with what changes too often to be worth a watch event.
func (h *Host) measured(obj pluginObject) *pluginObject {
	if p := h.plugin(obj.Name); p != nil {
		obj.Status.StderrTail = p.output.Tail()
	}
	if bytes := sandbox.Resident(obj.Status.PID); bytes > 0 {
		obj.Status.Memory = fmt.Sprintf("%dMi", (bytes+1<<20-1)>>20)
	}
	return &obj
}

// confines reports whether a policy keeps a plugin away from the server's keys
// and store, and from the files that say what is run.
func (h *Host) confines(policy manifest.Policy) bool {
	if user, _ := sandbox.LookupUser(policy.User); user != nil && user.IsStranger() {
		return true
	}
	if policy.Paths == nil {
		return false
	}
	touches := func(folder string) func(string) bool {
		return func(path string) bool { return within(path, folder) || within(folder, path) }
	}
	all := slices.Concat(policy.Paths.Read, policy.Paths.Write)
	return !slices.ContainsFunc(all, touches(filepath.Dir(h.cfg.StateDir))) && !slices.ContainsFunc(policy.Paths.Write, touches(h.cfg.Dir))
}

func (r *release) version() string {
	return cmp.Or(process.Brief(r.Description.Version, 64), r.SHA256[:min(12, len(r.SHA256))])
}

// brief makes a plugin's text fit for a status, an error or the log.
func brief(text string) string { return process.Brief(text, 1024) }
