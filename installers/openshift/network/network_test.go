package network

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

func TestKinds_CheckTheirAddresses(t *testing.T) {
	t.Parallel()
	s := kittest.Start(t, New(Config{}))
	for _, tc := range []struct{ kind, fields, want string }{
		{"ClusterNetwork", `network: 10.128.0.0/14, hostsubnetlength: 9, serviceNetwork: 172.30.0.0/16, vxlanPort: 4789, mtu: 1450`, ""},
		{"ClusterNetwork", `clusterNetworks: [{CIDR: 10.128.0.0/14, hostSubnetLength: 9}], serviceNetwork: 172.30.0.0/16`, ""},
		{"ClusterNetwork", `serviceNetwork: 172.30.0.0/16`, "clusterNetworks"},
		{"ClusterNetwork", `network: 10.128.0.0, clusterNetworks: [{CIDR: x, hostSubnetLength: 9}], serviceNetwork: "fd00::/64"`, "clusterNetworks[0].CIDR network serviceNetwork"},
		{"ClusterNetwork", `network: 10.0.0.0/8, hostsubnetlength: 31, serviceNetwork: 172.30.0.0/16, vxlanPort: 0, mtu: 575`, "hostsubnetlength mtu vxlanPort"},
		{"HostSubnet", `host: a, hostIP: 192.0.2.1, subnet: 10.128.0.0/23, egressIPs: [192.0.2.2], egressCIDRs: [192.0.2.0/24]`, ""},
		{"HostSubnet", `host: a, hostIP: "::1", subnet: x, egressIPs: [192.0.2.0/24], egressCIDRs: [192.0.2.2]`, "egressCIDRs[0] egressIPs[0] hostIP subnet"},
		{"HostSubnet", `hostIP: 192.0.2.1, subnet: 10.128.0.0/23`, "host"},
	} {
		body, err := yaml.YAMLToJSON([]byte(`{apiVersion: network.openshift.io/v1, kind: ` + tc.kind + `, metadata: {generateName: n-}, ` + tc.fields + `}`))
		if err != nil {
			t.Fatal(err)
		}
		path := "/apis/network.openshift.io/v1/" + strings.ToLower(tc.kind) + "s"
		if err := s.As("alice").Call(t.Context(), http.MethodPost, path, json.RawMessage(body), nil); !apierrors.IsForbidden(err) {
			t.Errorf("a user's POST of %s = %v, want 403", tc.kind, err)
		}
		err = s.Client().Call(t.Context(), http.MethodPost, path, json.RawMessage(body), nil)
		var fields []string
		if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) {
			for _, cause := range refusal.ErrStatus.Details.Causes {
				fields = append(fields, cause.Field)
			}
		}
		if slices.Sort(fields); strings.Join(fields, " ") != tc.want || (err == nil) != (tc.want == "") {
			t.Errorf("{%s}: %v, want errors at %q", tc.fields, err, tc.want)
		}
	}
}
