package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/outrigger-project/outrigger/core/internal/admin"
	"github.com/outrigger-project/outrigger/core/internal/signin"
)

// ConsoleConfig says where the web console is. Each field is an http or https URL, or a
// path on this server. To serve Outrigger's own, see the package installers/console.
type ConsoleConfig struct {
	_ [0]func() // not comparable, so that it can gain any field

	// URL, if set, is where a browser that asks for / is sent.
	URL string
	// LinkURL is the page that Admin.ConsoleLink leads to. The default is URL.
	LinkURL string
}

const issueLink admin.Command[struct{}, string] = "console/link"

// ConsoleLink returns a URL that signs one browser in as the administrator. It must be
// opened within five minutes, and is a secret until then.
func (a *Admin) ConsoleLink(ctx context.Context) (string, error) {
	return issueLink.Call(ctx, a.dataDir, struct{}{})
}

func (c *Config) completeConsole() error {
	c.Console.LinkURL = cmp.Or(c.Console.LinkURL, c.Console.URL)
	return cmp.Or(checkConsoleURL(c.Console.URL), checkConsoleURL(c.Console.LinkURL))
}

func checkConsoleURL(text string) error {
	if text == "" {
		return nil
	}
	u, err := url.Parse(text)
	if err == nil && !strings.ContainsAny(text, ` \`) && u.User == nil {
		absolute := (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != ""
		local := strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//") && u.Path != "/" // which would loop
		if absolute || local {
			return nil
		}
	}
	return fmt.Errorf("console URL %q is not one that a browser can be sent to; give one such as https://console.example.com/, or a path such as /ui/", text)
}

func (s *Server) openConsole(ctx context.Context) error {
	if s.cfg.Console.LinkURL == "" {
		return nil
	}
	return s.installBuiltIn(ctx, "console links", &s.links)
}

func (s *Server) serveConsoleCommand(socket *admin.Server) {
	issueLink.Serve(socket, func(context.Context, struct{}) (string, error) {
		page, _, _ := strings.Cut(s.cfg.Console.LinkURL, "#")
		switch {
		case page == "":
			return "", errors.New("this server has no console; start it without --disable-console")
		case strings.HasPrefix(page, "/") && s.URL() == "":
			return "", errors.New("the server has no TCP address for a link to lead to; give it one")
		case strings.HasPrefix(page, "/"):
			page = s.endpoint.advertisedURL() + page
		}
		owner := s.keys.Admin().Leaf
		code, err := s.links.Issue(signin.Holder{
			Name: owner.Subject.CommonName, Groups: owner.Subject.Organization,
			Admit: func(ctx context.Context) error { return s.identities.users.Admit(ctx, owner) },
		})
		if err != nil {
			return "", err
		}
		s.cfg.Logger.Info("issued a link to the console", "user", owner.Subject.CommonName, "validFor", signin.LinkLifetime)
		return page + "#link=" + code, nil
	})
}
