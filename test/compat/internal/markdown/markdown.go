// Package markdown finds the code, the links and the anchors in the project's pages. It reads as
// much of GitHub's Markdown as they use.
package markdown

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Page is what a file holds.
type Page struct {
	// Code has each line of a fenced block, joined with those that continue it, and each inline span.
	Code           []string
	Links, Anchors []string
}

var (
	fence    = regexp.MustCompile("(?ms)^ *```.*?\n(.*?)^ *```$")
	span     = regexp.MustCompile("`([^`]+)`")
	heading  = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	link     = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	unspoken = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
)

// Parse reads a page.
func Parse(text string) (p Page) {
	for _, block := range fence.FindAllStringSubmatch(text, -1) {
		p.Code = slices.AppendSeq(p.Code, strings.SplitSeq(strings.TrimSpace(strings.ReplaceAll(block[1], "\\\n", "")), "\n"))
	}
	text = fence.ReplaceAllString(text, "")
	for _, code := range span.FindAllStringSubmatch(text, -1) {
		p.Code = append(p.Code, strings.ReplaceAll(code[1], "\n", " "))
	}
	for _, title := range heading.FindAllStringSubmatch(text, -1) {
		base := strings.ReplaceAll(unspoken.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
		anchor := base
		for n := 1; slices.Contains(p.Anchors, anchor); n++ {
			anchor = fmt.Sprint(base, "-", n)
		}
		p.Anchors = append(p.Anchors, anchor)
	}
	for _, target := range link.FindAllStringSubmatch(span.ReplaceAllString(text, ""), -1) {
		p.Links = append(p.Links, target[1])
	}
	return p
}

// Follow fails unless a link on the page from leads to a file, and to a heading if it names one.
// A link to another site is taken on trust.
func Follow(files fs.FS, from, link string) error {
	if strings.Contains(link, ":") {
		return nil
	}
	file, anchor, _ := strings.Cut(link, "#")
	target := from
	if file != "" {
		target = path.Join(path.Dir(from), file)
	}
	if _, err := fs.Stat(files, target); err != nil {
		return fmt.Errorf("%s links to %s, but there is no %s", from, link, target)
	}
	if anchor == "" {
		return nil
	}
	text, err := fs.ReadFile(files, target)
	if err == nil && !slices.Contains(Parse(string(text)).Anchors, anchor) {
		return fmt.Errorf("%s links to %s, but %s has no such heading", from, link, target)
	}
	return err
}
