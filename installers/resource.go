package installers

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource describes a kind of object. Built-in kinds, CustomResourceDefinitions
// and plugins' kinds all come down to one of these.
//
// It is stored, unless Virtual is set: the server keeps its objects, and calls
// its Hooks.
type Resource struct {
	// Group is like net.example.com, and Kind like Interface.
	Group string
	Kind  string
	// Plural is the name in URLs, in lower case.
	Plural string
	// Singular is Kind in lower case by default, and ListKind is Kind + "List".
	Singular, ListKind string
	// ShortNames are abbreviations that kubectl accepts, and Categories the sets
	// of resources that this one joins, such as the all of kubectl get all.
	ShortNames []string
	Categories []string
	// Namespaced puts each object in a namespace. The default is the cluster scope.
	Namespaced bool
	// NameIsNamespace says that each object of a cluster-scoped resource stands
	// for the namespace of its name, whose roles then apply to requests for it.
	NameIsNamespace bool

	// Versions holds at least one version.
	Versions []Version
	// StorageVersion names the one that is stored. The default is the first.
	StorageVersion string
	// StoredAs makes this a second name for another stored resource of the same
	// installer, in another group or version. Hooks.Convert translates between the two.
	StoredAs schema.GroupResource

	NameRule    NameRule
	Conventions Conventions
	// TTL, if set, deletes an object that has not been written for that long.
	TTL time.Duration
	// Encrypted keeps the objects encrypted at rest, but for their names, labels,
	// selectable fields and owners' UIDs. Those stored earlier are rewritten.
	Encrypted bool
	// MinRole is the lowest default role that may read the objects. Those above it
	// may too, and edit and admin may write whatever they may read. If it is unset,
	// none of them has any right.
	MinRole Role

	// Hooks are for a stored resource.
	Hooks Hooks
	// Virtual, if set, is the installer's own storage for the objects.
	Virtual      *Storage
	Subresources []Subresource
}

// GroupResource returns the resource's full name.
func (r *Resource) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Plural}
}

// Role is one of the default ClusterRoles.
type Role string

// The default roles, from the lowest.
const (
	RoleView  Role = "view"
	RoleEdit  Role = "edit"
	RoleAdmin Role = "admin"
)

// NameRule says which object names are valid.
type NameRule string

// The name rules.
const (
	// DNSSubdomain, the default, allows lower-case letters, digits, '-' and '.'.
	DNSSubdomain NameRule = ""
	// DNSLabel allows no dots, and 63 characters at most.
	DNSLabel NameRule = "DNSLabel"
	// DNS1035Label is a DNSLabel that starts with a letter.
	DNS1035Label NameRule = "DNS1035Label"
	// PathSegment allows whatever fits in one segment of a URL path.
	PathSegment NameRule = "PathSegment"
)

// Conventions are the points on which Kubernetes' own kinds differ from one
// another. The zero value behaves as a custom resource does. A virtual resource
// can have CreateOnUpdate and StrategicMerge.
type Conventions struct {
	// CreateOnUpdate lets a PUT create the object.
	CreateOnUpdate bool
	// UnconditionalUpdate lets a PUT leave out the resourceVersion.
	UnconditionalUpdate bool
	// StrategicMerge accepts strategic merge patches. They follow the schema's
	// x-kubernetes-patch-strategy and x-kubernetes-patch-merge-key.
	StrategicMerge bool
	// ReturnDeleted answers a DELETE with the object and not with a Status.
	ReturnDeleted bool
	// NoGeneration leaves metadata.generation unset.
	NoGeneration bool
	// NoDeleteCollection allows objects to be deleted only by name.
	NoDeleteCollection bool
	// NoGarbageCollection keeps the garbage collector away: the objects outlive
	// their owners, and never get an orphan or foreground finalizer.
	NoGarbageCollection bool
	// StatusOnCreate keeps the status that a new object is sent with, although
	// there is a subresource for it.
	StatusOnCreate bool
	// StatusOnUpdate lets an update of the object itself carry a status, although
	// there is a subresource for it. Hooks.Default must put back what may not
	// change that way. What does change raises the generation.
	StatusOnUpdate bool
	// AnnotationsWithStatus lets a write to the status subresource change the annotations too.
	AnnotationsWithStatus bool
}

// Version describes one API version of a resource.
type Version struct {
	// Name is like v1 or v1beta2.
	Name string
	Format
	// Status serves the status subresource, and leaves status to it alone.
	Status bool
	// Scale, if set, serves the scale subresource.
	Scale *Scale
	// Columns follow the name in kubectl's tables. The default is the age.
	Columns []Column
	// SelectableFields may appear in field selectors, beside name and namespace.
	SelectableFields []SelectableField
	// Deprecation, if set, is sent as a warning to whoever uses this version.
	Deprecation string
	// Unserved keeps the version only so that stored objects stay readable.
	Unserved bool
}

// Format says what an object may hold.
type Format struct {
	// Schema returns a structural OpenAPI v3 schema as JSON, like the one in a
	// CustomResourceDefinition. It is called when needed, and must not change its answer.
	Schema func() ([]byte, error)
	// Native, if set, takes the schema's place in pruning and validation.
	Native *Native
}

// Native reads objects through a compiled Go type, as Kubernetes does for its
// own kinds, for which clients send protobuf.
type Native struct {
	// Normalize rewrites obj as the type encodes it, and returns the paths of
	// the fields that it dropped. It fails on a value of the wrong type.
	Normalize func(ctx context.Context, obj *unstructured.Unstructured) (unknown []string, err error)
	// DecodeProtobuf decodes the type's protobuf message.
	DecodeProtobuf func(ctx context.Context, message []byte) (*unstructured.Unstructured, error)
}

// Scale says where an object keeps what the scale subresource shows. The paths
// are like .spec.replicas, and the last one is optional. It leads to text, a map
// of labels or a metav1.LabelSelector.
type Scale struct {
	SpecReplicasPath   string
	StatusReplicasPath string
	LabelSelectorPath  string
}

// Column is a column of kubectl's tables.
type Column struct {
	// Name is the heading.
	Name string
	// Type is string, integer, number, boolean, or date, which is shown as an age.
	Type string
	// Format is an OpenAPI format. A column of the format "name" places the
	// object's name, which otherwise comes first.
	Format      string
	Description string
	// Priority above zero shows the column only with -o wide.
	Priority int32
	// JSONPath finds the value, as in .spec.mtu.
	JSONPath string
	// Expression computes the value instead, in CEL, from the object self and the
	// time now. If it fails, as on a field that is absent, the cell is empty.
	Expression string
	// Cell computes the value instead, as text of the column's Type. Plugins
	// cannot use it, since reads must not depend on their process.
	Cell func(*unstructured.Unstructured) string
}

// SelectableField is a string, integer or boolean that field selectors can match.
type SelectableField struct {
	// Name is what selectors call it, as in spec.role.
	Name string
	// Path is where it lies, with dots between the fields. The default is Name.
	Path string
	// Unset is what an object that lacks the field matches, as in false.
	Unset string
}

// Subresource is a virtual resource below an object, as in builds/NAME/log.
type Subresource struct {
	// Name follows the object's in a path, and the resource's in a role.
	Name string
	// Kind and Format describe what requests carry, and what replies do unless
	// they name another kind. They default to the parent's.
	Kind schema.GroupVersionKind
	Format
	// Storage may have Get, Create, Update, Delete and Connect.
	Storage Storage
	// SecretPath says that what follows the subresource in a path is a credential,
	// which Storage.Connect checks. It is kept out of logs and errors, and Connect
	// is called even if the parent is missing, so that a guess reveals nothing.
	// Only such a subresource can be granted to anonymous callers.
	SecretPath bool
}
