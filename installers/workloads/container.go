package workloads

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/internal/native/review"
)

// validateContainer adds c to names, which holds those of the containers before it.
func validateContainer(r *review.Report, path *field.Path, c *corev1.Container, names, volumes map[string]bool) {
	required(r, path.Child("name"), c.Name, validation.IsDNS1123Label)
	review.Unique(r, path.Child("name"), c.Name, names)
	r.Require(path.Child("image"), c.Image != "")
	review.OneOf(r, path.Child("imagePullPolicy"), c.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	review.OneOf(r, path.Child("terminationMessagePolicy"), c.TerminationMessagePolicy,
		corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	validateContainerPorts(r, path.Child("ports"), c.Ports)
	for i := range c.Env {
		validateVariable(r, path.Child("env").Index(i), &c.Env[i])
	}
	for i := range c.EnvFrom {
		if len(chosen(&c.EnvFrom[i])) != 1 {
			r.Invalid(path.Child("envFrom"), "", "each must have either a configMapRef or a secretRef")
		}
	}
	validateMounts(r, path.Child("volumeMounts"), c.VolumeMounts, volumes)
	validateResources(r, path.Child("resources"), &c.Resources)
	validateProbe(r, path.Child("readinessProbe"), c.ReadinessProbe, false)
	validateProbe(r, path.Child("livenessProbe"), c.LivenessProbe, true)
	validateProbe(r, path.Child("startupProbe"), c.StartupProbe, true)
	if hooks := c.Lifecycle; hooks != nil {
		if hooks.PostStart != nil {
			exactlyOne(r, path.Child("lifecycle", "postStart"), hooks.PostStart, "handler type")
		}
		if hooks.PreStop != nil {
			exactlyOne(r, path.Child("lifecycle", "preStop"), hooks.PreStop, "handler type")
		}
	}
	if security := c.SecurityContext; security != nil {
		validateID(r, path.Child("securityContext", "runAsUser"), security.RunAsUser)
		validateID(r, path.Child("securityContext", "runAsGroup"), security.RunAsGroup)
	}
}

func isSidecar(c *corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func validateInitContainer(r *review.Report, path *field.Path, c *corev1.Container) {
	if isSidecar(c) {
		return
	}
	const why = "may not be set for init containers without restartPolicy=Always"
	r.Forbid(path.Child("lifecycle"), c.Lifecycle != nil, why)
	r.Forbid(path.Child("livenessProbe"), c.LivenessProbe != nil, why)
	r.Forbid(path.Child("readinessProbe"), c.ReadinessProbe != nil, why)
	r.Forbid(path.Child("startupProbe"), c.StartupProbe != nil, why)
}

func validateContainerPorts(r *review.Report, list *field.Path, ports []corev1.ContainerPort) {
	names := map[string]bool{}
	for i, port := range ports {
		path := list.Index(i)
		if port.Name != "" {
			r.Text(path.Child("name"), port.Name, validation.IsValidPortName)
			review.Unique(r, path.Child("name"), port.Name, names)
		}
		if r.Require(path.Child("containerPort"), port.ContainerPort != 0) {
			r.PortNumber(path.Child("containerPort"), port.ContainerPort)
		}
		if port.HostPort != 0 {
			r.PortNumber(path.Child("hostPort"), port.HostPort)
		}
		r.Protocols(path, port.Protocol, nil)
	}
}

func validateVariable(r *review.Report, path *field.Path, variable *corev1.EnvVar) {
	required(r, path.Child("name"), variable.Name, validation.IsRelaxedEnvVarName)
	from, path := variable.ValueFrom, path.Child("valueFrom")
	keyRef := func(path *field.Path, name, key string) {
		r.Text(path.Child("name"), name, validation.IsDNS1123Subdomain)
		required(r, path.Child("key"), key, validation.IsConfigMapKey)
	}
	switch {
	case from == nil:
	case variable.Value != "":
		r.Invalid(path, "", "may not be specified when `value` is not empty")
	case len(chosen(from)) != 1:
		r.Invalid(path, "", "must specify one of fieldRef, resourceFieldRef, configMapKeyRef and secretKeyRef")
	case from.ConfigMapKeyRef != nil:
		keyRef(path.Child("configMapKeyRef"), from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key)
	case from.SecretKeyRef != nil:
		keyRef(path.Child("secretKeyRef"), from.SecretKeyRef.Name, from.SecretKeyRef.Key)
	case from.FieldRef != nil:
		r.Require(path.Child("fieldRef", "fieldPath"), from.FieldRef.FieldPath != "")
	case from.ResourceFieldRef != nil:
		r.Require(path.Child("resourceFieldRef", "resource"), from.ResourceFieldRef.Resource != "")
	}
}

func validateMounts(r *review.Report, list *field.Path, mounts []corev1.VolumeMount, volumes map[string]bool) {
	taken := map[string]bool{}
	for i, mount := range mounts {
		path := list.Index(i)
		if r.Require(path.Child("name"), mount.Name != "") && !volumes[mount.Name] {
			r.Add(field.NotFound(path.Child("name"), mount.Name))
		}
		if r.Require(path.Child("mountPath"), mount.MountPath != "") && taken[mount.MountPath] {
			r.Invalid(path.Child("mountPath"), mount.MountPath, "must be unique")
		}
		taken[mount.MountPath] = true
		validateRelativePath(r, list.Child("subPath"), mount.SubPath)
		validateRelativePath(r, list.Child("subPathExpr"), mount.SubPathExpr)
	}
}

func validateResources(r *review.Report, path *field.Path, resources *corev1.ResourceRequirements) {
	validateContainerAmounts(r, path.Child("limits"), resources.Limits)
	validateContainerAmounts(r, path.Child("requests"), resources.Requests)
	for _, name := range slices.Sorted(maps.Keys(resources.Requests)) {
		request := resources.Requests[name]
		if limit, ok := resources.Limits[name]; ok && request.Cmp(limit) > 0 {
			r.Invalid(path.Child("requests"), request.String(), "must be less than or equal to "+string(name)+" limit of "+limit.String())
		}
	}
}

func validateContainerAmounts(r *review.Report, path *field.Path, amounts corev1.ResourceList) {
	validateAmounts(r, path, amounts)
	standard := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		text := string(name)
		r.Text(path.Key(text), text, validation.IsQualifiedName)
		if !slices.Contains(standard, name) && !strings.HasPrefix(text, corev1.ResourceHugePagesPrefix) && !strings.Contains(text, "/") {
			r.Invalid(path.Key(text), text, "must be cpu, memory, ephemeral-storage or hugepages-SIZE, or have a domain, as in example.com/gpu")
		}
	}
}

// validateProbe checks a probe. One that restarts its container must trust the first success.
func validateProbe(r *review.Report, path *field.Path, probe *corev1.Probe, restarts bool) {
	if probe == nil {
		return
	}
	exactlyOne(r, path, &probe.ProbeHandler, "handler type")
	switch {
	case probe.Exec != nil:
		r.Require(path.Child("exec", "command"), len(probe.Exec.Command) > 0)
	case probe.HTTPGet != nil:
		validatePort(r, path.Child("httpGet", "port"), probe.HTTPGet.Port)
		review.OneOf(r, path.Child("httpGet", "scheme"), probe.HTTPGet.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
	case probe.TCPSocket != nil:
		validatePort(r, path.Child("tcpSocket", "port"), probe.TCPSocket.Port)
	case probe.GRPC != nil:
		r.PortNumber(path.Child("grpc", "port"), probe.GRPC.Port)
	}
	notNegative(r, path.Child("initialDelaySeconds"), &probe.InitialDelaySeconds)
	notNegative(r, path.Child("timeoutSeconds"), &probe.TimeoutSeconds)
	notNegative(r, path.Child("periodSeconds"), &probe.PeriodSeconds)
	notNegative(r, path.Child("successThreshold"), &probe.SuccessThreshold)
	notNegative(r, path.Child("failureThreshold"), &probe.FailureThreshold)
	if restarts && probe.SuccessThreshold != 1 {
		r.Invalid(path.Child("successThreshold"), probe.SuccessThreshold, "must be 1")
	}
}
