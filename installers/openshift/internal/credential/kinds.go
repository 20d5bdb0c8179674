// Package credential holds the kinds of oauth.openshift.io and the form of their
// secrets, which the login area writes and the oauth area checks.
package credential

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/user"
)

// Grant says what a user has let a client do.
type Grant struct {
	ClientName string   `json:"clientName,omitempty" selectable:"true" doc:"The OAuthClient."`
	UserName   string   `json:"userName,omitempty" selectable:"true" doc:"The User."`
	UserUID    string   `json:"userUID,omitempty" selectable:"true" doc:"That user's UID. A later user of the same name gains nothing."`
	Scopes     []string `json:"scopes,omitempty" doc:"What the client may do, within the user's own rights. The default is user:full."`
}

// AuthorizationName returns the name of the ClientAuthorization that consents to g.
func (g *Grant) AuthorizationName() string { return g.UserName + ":" + g.ClientName }

// AccessToken is the record of a bearer token.
type AccessToken struct {
	_                 struct{} `doc:"The record of a bearer token. Its name is a hash of the token, which is not stored."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Grant             `json:",inline"`

	RedirectURI              string `json:"redirectURI,omitempty" doc:"Where the code for it was sent."`
	ExpiresIn                int32  `json:"expiresIn,omitempty" min:"0" doc:"Seconds from its creation to its end. Unset, it has none."`
	AuthorizeToken           string `json:"authorizeToken,omitempty" doc:"The name of the code that it was given for."`
	InactivityTimeoutSeconds int32  `json:"inactivityTimeoutSeconds,omitempty" min:"0" doc:"How long it may go unused. Uses are not stored, so a restart counts from its creation."`
}

// AuthorizeToken is the record of a code, which can be exchanged once for a token.
type AuthorizeToken struct {
	_                 struct{} `doc:"The record of a code, which can be exchanged once for a token. Its name is a hash of the code."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Grant             `json:",inline"`

	RedirectURI         string `json:"redirectURI,omitempty" doc:"Where it was sent."`
	ExpiresIn           int32  `json:"expiresIn" min:"1" doc:"Seconds from its creation to its end."`
	State               string `json:"state,omitempty" doc:"What the client sent along."`
	CodeChallenge       string `json:"codeChallenge,omitempty" doc:"The PKCE challenge."`
	CodeChallengeMethod string `json:"codeChallengeMethod,omitempty" doc:"plain or S256."`
}

// Client is a program that may ask for tokens.
type Client struct {
	_                 struct{} `doc:"A program that may ask for tokens."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Secret                   string             `json:"secret,omitempty" doc:"What it proves itself with. A client that has none must use PKCE."`
	AdditionalSecrets        []string           `json:"additionalSecrets,omitempty" doc:"Other secrets that are accepted, as during a change."`
	RedirectURIs             []string           `json:"redirectURIs,omitempty" doc:"Where codes may be sent, matched exactly. A bare path is one on this server."`
	RespondWithChallenges    bool               `json:"respondWithChallenges,omitempty" doc:"Whether a refusal carries a Basic challenge."`
	GrantMethod              string             `json:"grantMethod" enum:"auto,prompt" doc:"With prompt, a user needs an OAuthClientAuthorization beforehand."`
	ScopeRestrictions        []ScopeRestriction `json:"scopeRestrictions,omitempty" doc:"If there are any, each scope must fit one."`
	AccessTokenMaxAgeSeconds *int32             `json:"accessTokenMaxAgeSeconds,omitempty" min:"0" doc:"How long its tokens last: a day by default, and for ever with 0."`
}

// ScopeRestriction names scopes that a Client may have.
type ScopeRestriction struct {
	Literals    []string         `json:"literals,omitempty" doc:"Scopes that are allowed."`
	ClusterRole *RoleRestriction `json:"clusterRole,omitempty" doc:"Role scopes that are allowed."`
}

// RoleRestriction names the role scopes among those.
type RoleRestriction struct {
	RoleNames       []string `json:"roleNames" minItems:"1" doc:"The roles, or * for any."`
	Namespaces      []string `json:"namespaces" minItems:"1" doc:"The namespaces, or * for any."`
	AllowEscalation bool     `json:"allowEscalation,omitempty" doc:"Must be true: a role scope includes that role's rights on Secrets."`
}

// ClientAuthorization is a user's consent that a Client gets tokens.
type ClientAuthorization struct {
	_                 struct{} `doc:"A user's consent that a client gets tokens."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Grant             `json:",inline"`
}

func kind[T any](name string, columns ...installers.Column) kit.Kind[T] {
	return kit.Kind[T]{Group: "oauth", Name: name, NameRule: installers.PathSegment, Columns: columns}
}

func tokenColumns() []installers.Column {
	return []installers.Column{
		kit.TextColumn("User Name", "self.userName"),
		kit.TextColumn("Client Name", "self.clientName"),
		{Name: "Created", Type: "date", JSONPath: ".metadata.creationTimestamp"},
		kit.TextColumn("Expires", "has(self.expiresIn) ? string(timestamp(self.metadata.creationTimestamp) + duration(string(self.expiresIn) + 's')) : 'never'"),
		kit.TextColumn("Redirect URI", "self.redirectURI"),
		kit.TextColumn("Scopes", "self.scopes.join(',')"),
	}
}

// AccessTokens is the resource of tokens.
func AccessTokens() kit.Kind[AccessToken] {
	return kind[AccessToken]("OAuthAccessToken", tokenColumns()...)
}

// AuthorizeTokens is the resource of codes.
func AuthorizeTokens() kit.Kind[AuthorizeToken] {
	return kind[AuthorizeToken]("OAuthAuthorizeToken", tokenColumns()...)
}

// Clients is the resource of clients.
func Clients() kit.Kind[Client] {
	return kind[Client]("OAuthClient",
		kit.TextColumn("Wants Challenges", "string(self.?respondWithChallenges.orValue(false))"),
		kit.TextColumn("Token Max Age", "has(self.accessTokenMaxAgeSeconds) ? string(self.accessTokenMaxAgeSeconds) : 'default'"),
		kit.TextColumn("Redirect URIs", "self.redirectURIs.join(',')"))
}

// ClientAuthorizations is the resource of consents.
func ClientAuthorizations() kit.Kind[ClientAuthorization] {
	return kind[ClientAuthorization]("OAuthClientAuthorization",
		kit.TextColumn("User Name", "self.userName"),
		kit.TextColumn("Client Name", "self.clientName"),
		kit.TextColumn("Scopes", "self.scopes.join(',')"))
}

// Records reaches what is stored about signing in.
type Records struct {
	user.Clients
	Tokens         installers.ResourceClient[AccessToken]
	Codes          installers.ResourceClient[AuthorizeToken]
	OAuthClients   installers.ResourceClient[Client]
	Authorizations installers.ResourceClient[ClientAuthorization]
}

// NewRecords returns clients with the rights of api.
func NewRecords(api *installers.Client) Records {
	return Records{
		Clients:        user.NewClients(api),
		Tokens:         AccessTokens().Client(api),
		Codes:          AuthorizeTokens().Client(api),
		OAuthClients:   Clients().Client(api),
		Authorizations: ClientAuthorizations().Client(api),
	}
}
