package routes

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

type route struct {
	_                 struct{} `doc:"Asks a router to serve a Service under a host name. The server itself routes nothing."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   routeSpec   `json:"spec"`
	Status routeStatus `json:"status,omitzero"`
}

type routeSpec struct {
	Host              string    `json:"host,omitempty" doc:"The name to answer to. Without it or a subdomain, the server makes one up."`
	Subdomain         string    `json:"subdomain,omitempty" doc:"In the place of a host: what each router puts before its own domain."`
	Path              string    `json:"path,omitempty" doc:"Takes only the requests below this path."`
	To                backend   `json:"to" doc:"The Service that answers."`
	AlternateBackends []backend `json:"alternateBackends,omitempty" maxItems:"3" doc:"Services that share the requests, by weight."`
	Port              *port     `json:"port,omitempty" doc:"The port of the Service's endpoints. The default is all of them."`
	TLS               *tls      `json:"tls,omitempty"`
	WildcardPolicy    string    `json:"wildcardPolicy,omitempty" enum:"None,Subdomain" doc:"Subdomain also takes the host's siblings. It cannot be changed."`
}

type backend struct {
	Kind   string `json:"kind,omitempty" enum:"Service"`
	Name   string `json:"name" minLength:"1"`
	Weight *int32 `json:"weight,omitempty" min:"0" max:"256" doc:"Its share of the requests. The default is 100."`
}

type port struct {
	TargetPort intstr.IntOrString `json:"targetPort" doc:"A number or a name."`
}

type tls struct {
	Termination              string `json:"termination,omitempty" enum:"edge,passthrough,reencrypt" doc:"Where TLS ends: at the router, at the Service, or at both."`
	Certificate              string `json:"certificate,omitempty" doc:"In PEM."`
	Key                      string `json:"key,omitempty" doc:"In PEM. Whoever may read the route can read it."`
	CACertificate            string `json:"caCertificate,omitempty" doc:"The rest of the certificate's chain."`
	DestinationCACertificate string `json:"destinationCACertificate,omitempty" doc:"What the router trusts when it reencrypts."`
	InsecurePolicy           string `json:"insecureEdgeTerminationPolicy,omitempty" enum:"Allow,None,Redirect" doc:"What becomes of plain HTTP."`
}

const (
	edge        = "edge"
	passthrough = "passthrough"

	wildcardSubdomain = "Subdomain"
)

// certificates returns the part of t that takes the right to a custom host.
func (t *tls) certificates() tls {
	if t == nil {
		return tls{}
	}
	return tls{Certificate: t.Certificate, Key: t.Key, CACertificate: t.CACertificate, DestinationCACertificate: t.DestinationCACertificate}
}

type routeStatus struct {
	Ingress []ingress `json:"ingress,omitempty" doc:"What each router has made of the route. It is empty until one reports."`
}

type ingress struct {
	Host                    string      `json:"host,omitempty"`
	RouterName              string      `json:"routerName,omitempty"`
	RouterCanonicalHostname string      `json:"routerCanonicalHostname,omitempty"`
	WildcardPolicy          string      `json:"wildcardPolicy,omitempty"`
	Conditions              []condition `json:"conditions,omitempty"`
}

type condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status" enum:"True,False,Unknown"`
	Reason             string      `json:"reason,omitempty"`
	Message            string      `json:"message,omitempty"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}
