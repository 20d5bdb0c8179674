package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"unicode"
)

// transports are all that Git may use, in redirects too. Others, such as ext and
// ssh, run commands or use the device's keys.
const transports = "https:http:git:file"

// revisionFormat gives a commit, its author, its committer and its subject.
const revisionFormat = "%H%x00%an%x00%ae%x00%cn%x00%ce%x00%s"

// checkURI returns a URI as it may be shown, without its credentials.
func checkURI(uri string) (string, error) {
	if strings.HasPrefix(uri, "/") && !strings.ContainsFunc(uri, unicode.IsControl) {
		return uri, nil
	}
	u, err := url.Parse(uri)
	if err != nil || !slices.Contains(strings.Split(transports, ":"), u.Scheme) || !strings.HasPrefix(uri, u.Scheme+"://") || strings.HasPrefix(u.Host, "-") {
		return "", errors.New("the Git URI must be an absolute path, or start with https://, http://, git:// or file://")
	}
	u.User = nil
	return u.String(), nil
}

// checkRef refuses what Git would take for an option, a refspec or an expression.
func checkRef(ref string) error {
	special := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(`~^:?*[\`, r)
	}
	if strings.IndexAny(ref, "-+") == 0 || strings.ContainsFunc(ref, special) || strings.Contains(ref, "..") || strings.Contains(ref, "@{") {
		return fmt.Errorf("%.100q is not the name of a branch, a tag or a commit", ref)
	}
	return nil
}

// clone checks out the build's commit, or else its ref, into dir.
func (j *job) clone(ctx context.Context, dir string, source *gitSource) error {
	uri := strings.TrimSpace(source.URI)
	target := strings.TrimSpace(cmp.Or(j.build.Spec.Revision.Git.Commit, source.Ref, "HEAD"))
	shown, err := checkURI(uri)
	if err = errors.Join(err, checkRef(target)); err != nil {
		return err
	}
	env := append(j.baseEnvironment(), "GIT_ALLOW_PROTOCOL="+transports, "GIT_TERMINAL_PROMPT=0",
		"http_proxy="+source.HTTPProxy, "https_proxy="+source.HTTPSProxy, "no_proxy="+source.NoProxy)
	git := func(args ...string) *exec.Cmd {
		return j.group.command(ctx, dir, env, j.output, append([]string{"git", "-c", "init.defaultBranch=master"}, args...)...)
	}

	j.say("Cloning %q ...", shown)
	if err := git("init", "--quiet").Run(); err != nil {
		return fmt.Errorf("run git: %w", err)
	}
	commit := "FETCH_HEAD"
	if git("fetch", "--quiet", "--depth=1", "--", uri, target).Run() != nil {
		// A short commit can be found only in the history, and a plain web server sends all of it.
		j.say("Trying again with the whole history ...")
		if err := git("fetch", "--quiet", "--tags", "--update-head-ok", "--", uri, "+refs/heads/*:refs/heads/*").Run(); err != nil {
			return fmt.Errorf("fetch %s: %w", shown, err)
		}
		if git("fetch", "--quiet", "--", uri, target).Run() != nil {
			commit = target
		}
	}
	if err := git("checkout", "--quiet", "--force", "--detach", commit+"^{commit}", "--").Run(); err != nil {
		return fmt.Errorf("%s has no branch, tag or commit %q", shown, target)
	}
	show := git("log", "-1", "--format="+revisionFormat)
	show.Stdout = nil // it is for us, and not for the log
	text, err := show.Output()
	if err != nil {
		return fmt.Errorf("read the commit: %w", err)
	}
	j.revision = parseRevision(string(text))
	j.say("\tCommit:\t%s %q", j.revision.Git.Commit, j.revision.Git.Message)
	return nil
}

// parseRevision reads what git log prints in revisionFormat.
func parseRevision(text string) *revision {
	next := func() (field string) {
		field, text, _ = strings.Cut(text, "\x00")
		return fmt.Sprintf("%.200s", strings.TrimSpace(field))
	}
	r := &revision{Type: "Git"}
	r.Git.Commit = next()
	r.Git.Author = person{Name: next(), Email: next()}
	r.Git.Committer = person{Name: next(), Email: next()}
	r.Git.Message = next()
	return r
}
