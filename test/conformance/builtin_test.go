package conformance

import (
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// builtIn is what one of Kubernetes' own namespaced kinds does with an object.
type builtIn struct {
	apiVersion, kind string
	// valid is stored with the fields of defaults, and shown in columns as cells.
	valid, defaults string
	columns, cells  string
	// invalid maps a new object to the field that is at fault.
	invalid map[string]string
	// frozen maps a merge patch of the valid object to the field that is at fault.
	frozen map[string]string
}

func builtIns() map[string]builtIn {
	const (
		microTime = `"2026-01-02T03:04:05.000006Z"`
		view      = `roleRef: {kind: ClusterRole, name: view}, `
		event     = `eventTime: ` + microTime + `, regarding: {kind: ConfigMap, namespace: $ns, name: c}, reportingInstance: unit, `
	)
	return map[string]builtIn{
		"ConfigMap": {
			apiVersion: "v1", kind: "ConfigMap", valid: `data: {a.b_C-1: v}, binaryData: {b: AP8=}, immutable: true`,
			columns: "Name,Data,Age", cells: `a, 2, ` + age,
			invalid: map[string]string{
				`data: {"a b": v}`:                                "data[a b]",
				`data: {"..": v}`:                                 "data[..]",
				`data: {k: v}, binaryData: {k: AP8=}`:             "data[k]",
				`data: {k: ` + strings.Repeat("v", 1<<20+1) + `}`: "[]",
			},
			frozen: map[string]string{`data: {k: v}`: "data", `binaryData: null`: "binaryData", `immutable: false`: "immutable"},
		},
		"Secret": {
			apiVersion: "v1", kind: "Secret", valid: `data: {a: b2xk, b: b2xk}, stringData: {a: new}, immutable: true`,
			defaults: `type: Opaque, data: {a: bmV3, b: b2xk}, stringData: null`,
			columns:  "Name,Type,Data,Age", cells: `a, Opaque, 2, ` + age,
			invalid: map[string]string{
				`stringData: {"a b": v}`:                                                     "data[a b]",
				`type: kubernetes.io/tls, stringData: {tls.crt: v}`:                          "data[tls.key]",
				`type: kubernetes.io/basic-auth`:                                             "data[username]",
				`type: kubernetes.io/ssh-auth`:                                               "data[ssh-privatekey]",
				`type: kubernetes.io/service-account-token`:                                  "metadata.annotations[kubernetes.io/service-account.name]",
				`type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{"}`: "data[.dockerconfigjson]",
			},
			frozen: map[string]string{`type: other`: "type", `stringData: {a: other}`: "data"},
		},
		"ServiceAccount": {
			apiVersion: "v1", kind: "ServiceAccount", valid: `secrets: [{name: s}]`, defaults: `secrets: [{name: s}]`,
			columns: "Name,Secrets,Age", cells: `a, 1, ` + age,
		},
		"Service": {
			apiVersion: "v1", kind: "Service", valid: `spec: {ports: [{port: 80}], selector: {app: a}}`,
			defaults: `status: {loadBalancer: {}}, spec: {type: ClusterIP, clusterIP: "~^[0-9.]+$", clusterIPs: ["~^[0-9.]+$"], ipFamilies: [IPv4],
				ipFamilyPolicy: SingleStack, sessionAffinity: None, internalTrafficPolicy: Cluster, ports: [{protocol: TCP, targetPort: 80}]}`,
			columns: "Name,Type,Cluster-IP,External-IP,Port(s),Age,Selector", cells: `a, ClusterIP, "~^[0-9.]+$", <none>, 80/TCP, ` + age + `, app=a`,
			invalid: map[string]string{
				`spec: {}`:                                                "spec.ports",
				`spec: {ports: [{port: 65536}]}`:                          "spec.ports[0].port",
				`spec: {ports: [{port: 1, protocol: ICMP}]}`:              "spec.ports[0].protocol",
				`spec: {ports: [{port: 1}, {port: 2}]}`:                   "spec.ports[0].name",
				`spec: {ports: [{name: a, port: 1}, {name: a, port: 2}]}`: "spec.ports[1].name",
				`spec: {ports: [{port: 1, nodePort: 30000}]}`:             "spec.ports[0].nodePort",
				`spec: {ports: [{port: 1}], type: Other}`:                 "spec.type",
				`spec: {type: ExternalName}`:                              "spec.externalName",
				`spec: {ports: [{port: 1}]}, metadata: {name: 1st}`:       "metadata.name",
			},
			frozen: map[string]string{`spec: {clusterIP: None, clusterIPs: [None]}`: "spec.clusterIPs[0]"},
		},
		"Endpoints": {
			apiVersion: "v1", kind: "Endpoints", valid: `subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]`,
			defaults: `subsets: [{ports: [{protocol: TCP}]}]`,
			columns:  "Name,Endpoints,Age", cells: `a, "192.0.2.1:80", ` + age,
			invalid: map[string]string{
				`subsets: [{addresses: [{ip: nonsense}]}]`:                      "subsets[0].addresses[0].ip",
				`subsets: [{ports: [{port: 80}]}]`:                              "subsets[0]",
				`subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 0}]}]`: "subsets[0].ports[0].port",
			},
		},
		"EndpointSlice": {
			apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", valid: `addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}], ports: [{port: 80}]`,
			defaults: `ports: [{name: "", protocol: TCP}]`,
			columns:  "Name,AddressType,Ports,Endpoints,Age", cells: `a, IPv4, "80", 192.0.2.1, ` + age,
			invalid: map[string]string{
				`endpoints: []`:                      "addressType",
				`addressType: IPv4, endpoints: [{}]`: "endpoints[0].addresses",
				`addressType: IPv4, endpoints: [{addresses: ["2001:db8::1"]}]`: "endpoints[0].addresses",
			},
			frozen: map[string]string{`addressType: FQDN, endpoints: null`: "addressType"},
		},
		"Lease": {
			apiVersion: "coordination.k8s.io/v1", kind: "Lease", valid: `spec: {holderIdentity: unit, renewTime: ` + microTime + `}`,
			defaults: `spec: {renewTime: ` + microTime + `}`,
			columns:  "Name,Holder,Age", cells: `a, unit, ` + age,
			invalid: map[string]string{
				`spec: {leaseDurationSeconds: 0}`: "spec.leaseDurationSeconds",
				`spec: {leaseTransitions: -1}`:    "spec.leaseTransitions",
			},
		},
		"ResourceQuota": {
			apiVersion: "v1", kind: "ResourceQuota", valid: `spec: {hard: {count/leases.coordination.k8s.io: "1000"}}`,
			defaults: `spec: {hard: {count/leases.coordination.k8s.io: 1k}}`,
			columns:  "Name,Request,Limit,Age", cells: `..., a`,
			invalid: map[string]string{
				`spec: {hard: {count/secrets: "-1"}}`: "spec.hard[count/secrets]",
				`spec: {hard: {nonsense: "1"}}`:       "spec.hard[nonsense]",
			},
		},
		"core Event": {
			apiVersion: "v1", kind: "Event",
			valid:   `involvedObject: {kind: ConfigMap, namespace: $ns, name: c}, type: Normal, reason: Seen, message: it was seen, source: {component: tester}`,
			columns: "Last Seen,Type,Reason,Object,Subobject,Source,Message,First Seen,Count,Name",
			cells:   `<unknown>, Normal, Seen, configmap/c, "", tester, it was seen, <unknown>, 1, a`,
			invalid: map[string]string{`involvedObject: {namespace: other}`: "involvedObject.namespace"},
		},
		"Event": {
			apiVersion: "events.k8s.io/v1", kind: "Event", valid: event + `reportingController: example.com/c, type: Normal, action: Look, reason: Seen, note: text`,
			columns: "Last Seen,Type,Reason,Object,Subobject,Source,Message,First Seen,Count,Name", cells: `..., Seen, configmap/c, "example.com/c, unit", text`,
			invalid: map[string]string{
				`regarding: {namespace: $ns}`:                                                       "eventTime",
				event + `reportingController: example.com/c, type: Normal, reason: Seen`:            "action",
				event + `reportingController: example.com/c, type: Odd, action: Look, reason: Seen`: "type",
			},
			frozen: map[string]string{`reason: Other`: "reason", `note: other`: "message"},
		},
		"Role": {
			apiVersion: rbacV1, kind: "Role", valid: `rules: [{verbs: [get], apiGroups: [""], resources: [secrets]}]`,
			columns: "Name,Created At", cells: `a, "~^20.*Z$"`,
			invalid: map[string]string{
				`rules: [{apiGroups: [""], resources: [secrets]}]`: "rules[0].verbs",
				`rules: [{verbs: [get], resources: [secrets]}]`:    "rules[0].apiGroups",
				`rules: [{verbs: [get], nonResourceURLs: [/a]}]`:   "rules[0].nonResourceURLs",
			},
		},
		"RoleBinding": {
			apiVersion: rbacV1, kind: "RoleBinding", valid: view + `subjects: [{kind: User, name: u}, {kind: Group, name: g}, {kind: ServiceAccount, name: s, namespace: $ns}]`,
			defaults: `roleRef: {apiGroup: rbac.authorization.k8s.io}, subjects: [{apiGroup: rbac.authorization.k8s.io}, {apiGroup: rbac.authorization.k8s.io}, {apiGroup: null}]`,
			columns:  "Name,Role,Age,Users,Groups,ServiceAccounts", cells: `a, ClusterRole/view, ` + age + `, u, g, $ns/s`,
			invalid: map[string]string{
				`roleRef: {kind: Other, name: a}`:           "roleRef.kind",
				`roleRef: {kind: Role}`:                     "roleRef.name",
				view + `subjects: [{kind: Robot, name: r}]`: "subjects[0].kind",
			},
			frozen: map[string]string{`roleRef: {name: edit}`: "roleRef"},
		},
	}
}

func TestBuiltIns_AreDefaultedValidatedAndPrinted(t *testing.T) {
	t.Parallel()
	for name, b := range builtIns() {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			r := s.namespaced(b.apiVersion, b.kind)
			r.Add("a", s.expand(b.valid)).Has(b.defaults)
			t.Run("columns", func(t *testing.T) {
				hasColumns(t, r.Via(s.in(t).Client).Accept(wire.Table).Get("a"), b.columns, s.expand(b.cells))
			})
			for fields, field := range b.invalid {
				t.Run("invalid "+field, func(t *testing.T) { r.Via(s.in(t).Client).Create("b", s.expand(fields)).Invalid(field) })
			}
			for patch, field := range b.frozen {
				t.Run("frozen "+field, func(t *testing.T) { r.Via(s.in(t).Client).Merge("a", patch).Invalid(field) })
			}
			r.Strategic("a", `metadata: {labels: {k: v}}`).Has(b.defaults)
			r.Apply("a", "me", `metadata: {labels: {l: v}}`).Has(`metadata: {labels: {k: v, l: v}}`)
			r.Delete("a").Is(200)
		})
	}
}

func hasColumns(t *testing.T, table wire.Reply, columns, cells string) {
	t.Helper()
	if got := strings.Join(table.Is(200).Strings("columnDefinitions", "name"), ","); got != columns {
		t.Errorf("columns = %s, want %s", got, columns)
	}
	table.Has(`rows: [{cells: [` + cells + `]}]`)
}

func TestBuiltIns_OfClusterScopeArePrinted(t *testing.T) {
	s := newSite(t)
	s.widgets()
	hasColumns(t, s.namespaces().Accept(wire.Table).Get(s.ns), "Name,Status,Age", s.ns+`, Active, `+age)
	hasColumns(t, s.crds().Accept(wire.Table).Get("widgets."+widgetGroup), "Name,Created At", `"~^widgets", "~Z$"`)
	hasColumns(t, s.cluster(rbacV1, "ClusterRole").Accept(wire.Table).Get("view"), "Name,Created At", `view, "~Z$"`)
	hasColumns(t, s.cluster(rbacV1, "ClusterRoleBinding").Accept(wire.Table).Get("cluster-admin"),
		"Name,Role,Age,Users,Groups,ServiceAccounts", `cluster-admin, ClusterRole/cluster-admin, "~.", "", "system:masters", ""`)
}

func TestBuiltIns_RefuseValuesOfTheWrongShape(t *testing.T) {
	s := newSite(t)
	s.configMaps().Create("a", `data: {k: 1}`).Fails(400, "BadRequest")
	s.secrets().Create("a", `data: {k: not base64}`).Fails(400, "BadRequest")
	s.leases().Create("a", `spec: {renewTime: "2026-01-02T03:04:05Z"}`).Fails(400, "BadRequest")
	s.leases().Create("a", `spec: {leaseTransitions: 4294967296}`).Fails(400, "BadRequest")
}

func TestSecret_FoldsStringDataOnEveryWrite(t *testing.T) {
	r := newSite(t).secrets()
	r.Add("a", `type: example.com/key`)
	r.Add("b", "")
	r.Merge("a", `stringData: {a: one}`).Has(`data: {a: b25l}, stringData: null`)
	r.Strategic("a", `stringData: {b: one}`).Has(`data: {b: b25l}, stringData: null`)
	r.Apply("a", "me", `stringData: {c: one}`).Has(`data: {a: b25l, c: b25l}, stringData: null`)
	r.List("fieldSelector=type=example.com/key").Lists("a")
}

func TestService_KeepsAnAddressOfItsOwn(t *testing.T) {
	s := newSite(t)
	r := s.core("Service")
	t.Cleanup(func() { r.Delete("") })
	const ports = `ports: [{port: 80}]`
	address := `clusterIP: ` + r.Add("a", `spec: {`+ports+`}`).String("spec.clusterIP")
	r.Put("a", atRV(r.Get("a"))+`spec: {ports: [{port: 81}]}`).Has(`spec: {` + address + `}`)
	r.Create("b", `spec: {`+ports+`, `+address+`}`).Invalid().Mentions("already allocated")
	r.Merge("a", `spec: {type: NodePort}`).Has(`spec: {externalTrafficPolicy: Cluster}`).Mentions(`"nodePort":3`)
	r.Merge("a", `spec: {type: LoadBalancer}`).Is(200)
	r.Merge("a/status", `status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}`).Has(`status: {loadBalancer: {ingress: [{}]}}`)
	r.Delete("a").Has(`kind: Service`)

	r.Add("headless", `spec: {clusterIP: None}`).Has(`spec: {clusterIPs: [None]}`)
	r.Add("alias", `spec: {type: ExternalName, externalName: example.com}`).Has(`spec: {clusterIP: null}`)
	r.List("fieldSelector=spec.type=ExternalName").Lists("alias")
}

func TestEndpoints_AreDeprecated(t *testing.T) {
	newSite(t).core("Endpoints").List("").Is(200).Warns("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice")
}

func TestEvents_AreOneStoreUnderTwoNames(t *testing.T) {
	s := newSite(t)
	core, events := s.core("Event"), s.namespaced("events.k8s.io/v1", "Event")
	watch := core.Watch("resourceVersion=" + core.List("").RV())
	created := events.Add("new", s.expand(`eventTime: "2026-01-02T03:04:05.000006Z", type: Warning, action: Dial, reason: NoAnswer, note: silence,
		regarding: {apiVersion: v1, kind: ConfigMap, namespace: $ns, name: c, uid: u}, reportingController: example.com/c, reportingInstance: unit`))
	watch.Next("ADDED", atRV(created)+`apiVersion: v1, involvedObject: {name: c}, message: silence, reportingComponent: example.com/c, note: null`)

	core.Add("old", s.expand(`involvedObject: {kind: Secret, namespace: $ns, name: s}, type: Normal, message: text, count: 1, source: {component: tester}`))
	core.Strategic("old", `count: 2`).Is(200)
	events.Get("old").Has(`regarding: {name: s}, note: text, deprecatedCount: 2, deprecatedSource: {component: tester}`)

	core.List(s.expand("fieldSelector=involvedObject.name=c,involvedObject.namespace=$ns,involvedObject.kind=ConfigMap," +
		"involvedObject.uid=u,involvedObject.apiVersion=v1")).Lists("new")
	core.List("fieldSelector=type=Normal").Lists("old")
	core.List("fieldSelector=reason=NoAnswer").Lists("new")
	events.List("fieldSelector=regarding.kind=Secret").Lists("old")
	events.Delete("old").Is(200)
	core.List("").Lists("new")
}
