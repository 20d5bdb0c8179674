package wire

import (
	"net/url"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
)

// EncodeCaller returns what a plugin is told of a request, or nil for none.
func EncodeCaller(info *request.Info, handle string) *pb.Caller {
	if info == nil {
		return nil
	}
	return &pb.Caller{
		Handle:       handle,
		Id:           info.ID,
		User:         EncodeUser(info.User),
		Impersonator: EncodeUser(info.Impersonator),
		Path:         Text(info.Path),
		Query:        info.Query.Encode(),
		Verb:         Text(info.Verb),
		Group:        Text(info.Group),
		Version:      Text(info.Version),
		Resource:     Text(info.Resource),
		Subresource:  Text(info.Subresource),
		Namespace:    Text(info.Namespace),
		Name:         Text(info.Name),
		Rest:         Text(info.Rest),
		PathAlias:    Text(info.PathAlias),
		AuthorizedIn: Text(info.AuthorizedIn),
		LongRunning:  info.LongRunning,
	}
}

// DecodeCaller undoes EncodeCaller.
func DecodeCaller(c *pb.Caller) *request.Info {
	if c == nil {
		return nil
	}
	info := &request.Info{
		ID:           c.Id,
		User:         DecodeUser(c.User),
		Impersonator: DecodeUser(c.Impersonator),
		Path:         c.Path,
		Verb:         c.Verb,
		Group:        c.Group,
		Version:      c.Version,
		Resource:     c.Resource,
		Subresource:  c.Subresource,
		Namespace:    c.Namespace,
		Name:         c.Name,
		Rest:         c.Rest,
		PathAlias:    c.PathAlias,
		AuthorizedIn: c.AuthorizedIn,
		LongRunning:  c.LongRunning,
	}
	if c.Query != "" {
		info.Query, _ = url.ParseQuery(c.Query) // the server encoded it
	}
	return info
}

// EncodeUser returns u as a message, or nil for nil.
func EncodeUser(u *request.User) *pb.User {
	if u == nil {
		return nil
	}
	user := &pb.User{Name: Text(u.Name), Uid: Text(u.UID), Groups: Each(u.Groups, Text)}
	if len(u.Extra) > 0 {
		user.Extra = make(map[string]*pb.Values, len(u.Extra))
		for key, values := range u.Extra {
			user.Extra[Text(key)] = &pb.Values{Values: Each(values, Text)}
		}
	}
	return user
}

// DecodeUser undoes EncodeUser.
func DecodeUser(u *pb.User) *request.User {
	if u == nil {
		return nil
	}
	user := &request.User{Name: u.Name, UID: u.Uid, Groups: u.Groups}
	if len(u.Extra) > 0 {
		user.Extra = make(map[string][]string, len(u.Extra))
		for key, values := range u.Extra {
			user.Extra[key] = values.GetValues()
		}
	}
	return user
}
