package bootstrap

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

type securityContextConstraints struct {
	_ struct{} `doc:"What a pod may ask for. The server stores and checks these for whatever runs pods, and holds no pod to them itself."`

	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Priority *int32   `json:"priority,omitempty" min:"0" doc:"Constraints with a higher one are tried first."`
	Users    []string `json:"users,omitempty" doc:"Who may use these constraints, beside those whom RBAC gives the verb use."`
	Groups   []string `json:"groups,omitempty" doc:"Whose members may use these constraints."`

	AllowPrivilegedContainer        *bool `json:"allowPrivilegedContainer,omitempty" default:"false"`
	AllowHostDirVolumePlugin        *bool `json:"allowHostDirVolumePlugin,omitempty" default:"false"`
	AllowHostNetwork                *bool `json:"allowHostNetwork,omitempty" default:"false"`
	AllowHostPorts                  *bool `json:"allowHostPorts,omitempty" default:"false"`
	AllowHostPID                    *bool `json:"allowHostPID,omitempty" default:"false"`
	AllowHostIPC                    *bool `json:"allowHostIPC,omitempty" default:"false"`
	ReadOnlyRootFilesystem          *bool `json:"readOnlyRootFilesystem,omitempty" default:"false"`
	AllowPrivilegeEscalation        *bool `json:"allowPrivilegeEscalation,omitempty" default:"true"`
	DefaultAllowPrivilegeEscalation *bool `json:"defaultAllowPrivilegeEscalation,omitempty"`

	AllowedCapabilities      []string `json:"allowedCapabilities,omitempty"`
	DefaultAddCapabilities   []string `json:"defaultAddCapabilities,omitempty"`
	RequiredDropCapabilities []string `json:"requiredDropCapabilities,omitempty"`
	Volumes                  []string `json:"volumes,omitempty" doc:"The types of volume that are allowed, or *."`
	SeccompProfiles          []string `json:"seccompProfiles,omitempty"`
	AllowedUnsafeSysctls     []string `json:"allowedUnsafeSysctls,omitempty"`
	ForbiddenSysctls         []string `json:"forbiddenSysctls,omitempty"`

	RunAsUser          userStrategy    `json:"runAsUser"`
	SELinuxContext     seLinuxStrategy `json:"seLinuxContext"`
	FSGroup            groupStrategy   `json:"fsGroup,omitzero"`
	SupplementalGroups groupStrategy   `json:"supplementalGroups,omitzero"`
}

type userStrategy struct {
	Type        string `json:"type" enum:"MustRunAs,MustRunAsRange,MustRunAsNonRoot,RunAsAny"`
	UID         *int64 `json:"uid,omitempty" min:"0"`
	UIDRangeMin *int64 `json:"uidRangeMin,omitempty" min:"0"`
	UIDRangeMax *int64 `json:"uidRangeMax,omitempty" min:"0"`
}

type seLinuxStrategy struct {
	Type    string                 `json:"type" enum:"MustRunAs,RunAsAny"`
	Options *corev1.SELinuxOptions `json:"seLinuxOptions,omitempty"`
}

type groupStrategy struct {
	Type   string    `json:"type,omitempty" enum:"MustRunAs,RunAsAny" default:"RunAsAny"`
	Ranges []idRange `json:"ranges,omitempty"`
}

type idRange struct {
	Min int64 `json:"min,omitempty" min:"0"`
	Max int64 `json:"max,omitempty" min:"0"`
}

func constraints() kit.Kind[securityContextConstraints] {
	return kit.Kind[securityContextConstraints]{
		Group: "security", Name: "SecurityContextConstraints", Plural: "securitycontextconstraints", ShortNames: []string{"scc"},
		Columns: []installers.Column{
			kit.TextColumn("Priv", "self.allowPrivilegedContainer"),
			kit.TextColumn("Caps", "self.allowedCapabilities.join(',')"),
			kit.TextColumn("SELinux", "self.seLinuxContext.type"),
			kit.TextColumn("RunAsUser", "self.runAsUser.type"),
			kit.TextColumn("FSGroup", "self.fsGroup.type"),
			kit.TextColumn("SupGroup", "self.supplementalGroups.type"),
			kit.TextColumn("Priority", "self.priority"),
			kit.TextColumn("ReadOnlyRootFS", "self.readOnlyRootFilesystem"),
			kit.TextColumn("Volumes", "self.volumes.join(',')"),
		},
	}
}

func validateConstraints(_ context.Context, scc, _ *securityContextConstraints) error {
	var errs field.ErrorList
	run, path := scc.RunAsUser, field.NewPath("runAsUser")
	if run.Type == "MustRunAs" && run.UID == nil {
		errs = append(errs, field.Required(path.Child("uid"), "the type MustRunAs needs one"))
	}
	if run.UIDRangeMin != nil && run.UIDRangeMax != nil && *run.UIDRangeMin > *run.UIDRangeMax {
		errs = append(errs, field.Invalid(path.Child("uidRangeMax"), *run.UIDRangeMax, "must not be below uidRangeMin"))
	}
	errs = append(errs, scc.FSGroup.validate(field.NewPath("fsGroup"))...)
	errs = append(errs, scc.SupplementalGroups.validate(field.NewPath("supplementalGroups"))...)
	for i, dropped := range scc.RequiredDropCapabilities {
		if slices.Contains(scc.AllowedCapabilities, dropped) || slices.Contains(scc.DefaultAddCapabilities, dropped) {
			errs = append(errs, field.Invalid(field.NewPath("requiredDropCapabilities").Index(i), dropped, "must not be allowed or added as well"))
		}
	}
	return errs.ToAggregate()
}

func (s groupStrategy) validate(path *field.Path) (errs field.ErrorList) {
	for i, r := range s.Ranges {
		if r.Min > r.Max {
			errs = append(errs, field.Invalid(path.Child("ranges").Index(i).Child("max"), r.Max, "must not be below min"))
		}
	}
	return errs
}

func defaultConstraints() []*securityContextConstraints {
	confined := func(name, runAs string) *securityContextConstraints {
		return &securityContextConstraints{
			TypeMeta: constraints().TypeMeta(), ObjectMeta: named("", name),
			RunAsUser: userStrategy{Type: runAs}, SELinuxContext: seLinuxStrategy{Type: "MustRunAs"},
			RequiredDropCapabilities: []string{"KILL", "MKNOD", "SETUID", "SETGID"},
			Volumes:                  []string{"configMap", "downwardAPI", "emptyDir", "persistentVolumeClaim", "projected", "secret"},
		}
	}
	yes := new(true)
	restricted, anyUID := confined("restricted", "MustRunAsRange"), confined("anyuid", "RunAsAny")
	restricted.FSGroup.Type, restricted.Groups = "MustRunAs", []string{"system:authenticated"}
	anyUID.Priority, anyUID.RequiredDropCapabilities = new(int32(10)), []string{"MKNOD"}
	network := confined("hostnetwork", "MustRunAsRange")
	network.AllowHostNetwork, network.AllowHostPorts = yes, yes
	access, mount := confined("hostaccess", "MustRunAsRange"), confined("hostmount-anyuid", "RunAsAny")
	access.AllowHostNetwork, access.AllowHostPorts, access.AllowHostPID, access.AllowHostIPC = yes, yes, yes, yes
	access.AllowHostDirVolumePlugin, access.Volumes = yes, append(access.Volumes, "hostPath")
	mount.AllowHostDirVolumePlugin, mount.Volumes = yes, append(mount.Volumes, "hostPath", "nfs")
	mount.RequiredDropCapabilities = []string{"MKNOD"}
	all := confined("privileged", "RunAsAny")
	all.AllowPrivilegedContainer, all.AllowHostDirVolumePlugin, all.AllowHostNetwork = yes, yes, yes
	all.AllowHostPorts, all.AllowHostPID, all.AllowHostIPC = yes, yes, yes
	all.SELinuxContext.Type, all.RequiredDropCapabilities, all.Groups = "RunAsAny", nil, []string{"system:masters"}
	all.AllowedCapabilities, all.Volumes, all.SeccompProfiles = []string{"*"}, []string{"*"}, []string{"*"}
	return []*securityContextConstraints{restricted, confined("nonroot", "MustRunAsNonRoot"), anyUID, network, access, mount, all}
}
