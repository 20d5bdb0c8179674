package oauth

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/user"
)

// grant says what a user has let a client do.
type grant struct {
	ClientName string   `json:"clientName,omitempty" selectable:"true" doc:"The OAuthClient."`
	UserName   string   `json:"userName,omitempty" selectable:"true" doc:"The User."`
	UserUID    string   `json:"userUID,omitempty" selectable:"true" doc:"That user's UID. A later user of the same name gains nothing."`
	Scopes     []string `json:"scopes,omitempty" doc:"What the client may do, within the user's own rights. The default is user:full."`
}

type accessToken struct {
	_                 struct{} `doc:"The record of a bearer token. Its name is a hash of the token, which is not stored."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	grant             `json:",inline"`

	RedirectURI              string `json:"redirectURI,omitempty" doc:"Where the code for it was sent."`
	ExpiresIn                int32  `json:"expiresIn,omitempty" min:"0" doc:"Seconds from its creation to its end. Unset, it has none."`
	AuthorizeToken           string `json:"authorizeToken,omitempty" doc:"The name of the code that it was given for."`
	InactivityTimeoutSeconds int32  `json:"inactivityTimeoutSeconds,omitempty" min:"0" doc:"How long it may go unused. Uses are not stored, so a restart counts from its creation."`
}

type authorizeToken struct {
	_                 struct{} `doc:"The record of a code, which can be exchanged once for a token. Its name is a hash of the code."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	grant             `json:",inline"`

	RedirectURI         string `json:"redirectURI,omitempty" doc:"Where it was sent."`
	ExpiresIn           int32  `json:"expiresIn" min:"1" doc:"Seconds from its creation to its end."`
	State               string `json:"state,omitempty" doc:"What the client sent along."`
	CodeChallenge       string `json:"codeChallenge,omitempty" doc:"The PKCE challenge."`
	CodeChallengeMethod string `json:"codeChallengeMethod,omitempty" doc:"plain or S256."`
}

type client struct {
	_                 struct{} `doc:"A program that may ask for tokens."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Secret                   string             `json:"secret,omitempty" doc:"What it proves itself with. A client that has none must use PKCE."`
	AdditionalSecrets        []string           `json:"additionalSecrets,omitempty" doc:"Other secrets that are accepted, as during a change."`
	RedirectURIs             []string           `json:"redirectURIs,omitempty" doc:"Where codes may be sent, matched exactly. A bare path is one on this server."`
	RespondWithChallenges    bool               `json:"respondWithChallenges,omitempty" doc:"Whether a refusal carries a Basic challenge."`
	GrantMethod              string             `json:"grantMethod" enum:"auto,prompt" doc:"With prompt, a user needs an OAuthClientAuthorization beforehand."`
	ScopeRestrictions        []scopeRestriction `json:"scopeRestrictions,omitempty" doc:"If there are any, each scope must fit one."`
	AccessTokenMaxAgeSeconds *int32             `json:"accessTokenMaxAgeSeconds,omitempty" min:"0" doc:"How long its tokens last: a day by default, and for ever with 0."`
}

type scopeRestriction struct {
	Literals    []string         `json:"literals,omitempty" doc:"Scopes that are allowed."`
	ClusterRole *roleRestriction `json:"clusterRole,omitempty" doc:"Role scopes that are allowed."`
}

type roleRestriction struct {
	RoleNames       []string `json:"roleNames" minItems:"1" doc:"The roles, or * for any."`
	Namespaces      []string `json:"namespaces" minItems:"1" doc:"The namespaces, or * for any."`
	AllowEscalation bool     `json:"allowEscalation,omitempty" doc:"Must be true: a role scope includes that role's rights on Secrets."`
}

type clientAuthorization struct {
	_                 struct{} `doc:"A user's consent that a client gets tokens."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	grant             `json:",inline"`
}

func kind[T any](name string, columns ...installers.Column) kit.Kind[T] {
	return kit.Kind[T]{Group: "oauth", Name: name, NameRule: installers.PathSegment, Columns: columns}
}

func text(name, expression string) installers.Column {
	return installers.Column{Name: name, Type: "string", Expression: expression}
}

func tokenColumns() []installers.Column {
	return []installers.Column{
		text("User Name", "self.userName"),
		text("Client Name", "self.clientName"),
		{Name: "Created", Type: "date", JSONPath: ".metadata.creationTimestamp"},
		text("Expires", "has(self.expiresIn) ? string(timestamp(self.metadata.creationTimestamp) + duration(string(self.expiresIn) + 's')) : 'never'"),
		text("Redirect URI", "self.redirectURI"),
		text("Scopes", "self.scopes.join(',')"),
	}
}

func accessTokens() kit.Kind[accessToken] {
	return kind[accessToken]("OAuthAccessToken", tokenColumns()...)
}

func authorizeTokens() kit.Kind[authorizeToken] {
	return kind[authorizeToken]("OAuthAuthorizeToken", tokenColumns()...)
}

func clients() kit.Kind[client] {
	return kind[client]("OAuthClient",
		text("Wants Challenges", "string(self.?respondWithChallenges.orValue(false))"),
		text("Token Max Age", "has(self.accessTokenMaxAgeSeconds) ? string(self.accessTokenMaxAgeSeconds) : 'default'"),
		text("Redirect URIs", "self.redirectURIs.join(',')"))
}

func clientAuthorizations() kit.Kind[clientAuthorization] {
	return kind[clientAuthorization]("OAuthClientAuthorization",
		text("User Name", "self.userName"), text("Client Name", "self.clientName"), text("Scopes", "self.scopes.join(',')"))
}

// records reaches what is stored about signing in, with the installer's own rights.
type records struct {
	user.Clients
	api            *installers.Client
	tokens         installers.ResourceClient[accessToken]
	codes          installers.ResourceClient[authorizeToken]
	clients        installers.ResourceClient[client]
	authorizations installers.ResourceClient[clientAuthorization]
}

func newRecords(api *installers.Client) *records {
	return &records{
		Clients: user.NewClients(api), api: api,
		tokens: accessTokens().Client(api), codes: authorizeTokens().Client(api),
		clients: clients().Client(api), authorizations: clientAuthorizations().Client(api),
	}
}

func typeMeta[T any](k kit.Kind[T]) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: k.GVK().GroupVersion().String(), Kind: k.GVK().Kind}
}
