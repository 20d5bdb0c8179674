package images

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	maxTagLength      = 128
	maxPullSpecLength = 1024
	maxDigestLength   = 253
)

// consistsOf reports whether s holds only ASCII letters, digits and marks.
func consistsOf(s, marks string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(marks, r)
	})
}

func checkTag(path *field.Path, tag string) field.ErrorList {
	switch {
	case tag == "":
		return field.ErrorList{field.Required(path, "")}
	case len(tag) > maxTagLength:
		return field.ErrorList{field.TooLong(path, tag, maxTagLength)}
	case !consistsOf(tag, "_.-") || tag[0] == '.' || tag[0] == '-':
		return field.ErrorList{field.Invalid(path, tag, "must consist of letters, digits, '_', '.' and '-', and start with neither of the last two")}
	}
	return nil
}

func checkPullSpec(path *field.Path, spec string) field.ErrorList {
	switch {
	case spec == "":
		return field.ErrorList{field.Required(path, "")}
	case len(spec) > maxPullSpecLength:
		return field.ErrorList{field.TooLong(path, spec, maxPullSpecLength)}
	case !consistsOf(spec, "_.-:/@[]") || !consistsOf(spec[:1], "[") || strings.Contains(spec, "//"):
		return field.ErrorList{field.Invalid(path, spec, "must have the form [REGISTRY/]NAME[:TAG][@DIGEST], with no scheme")}
	}
	return nil
}

func checkRepository(path *field.Path, repository string) field.ErrorList {
	if name := repository[strings.LastIndexByte(repository, '/')+1:]; strings.ContainsAny(name, ":@") {
		return field.ErrorList{field.Invalid(path, repository, "must have neither a tag nor a digest")}
	}
	return checkPullSpec(path, repository)
}

func checkDigest(path *field.Path, digest string) field.ErrorList {
	if digest == "" || len(digest) > maxDigestLength || !consistsOf(digest, "_.-:+") || !consistsOf(digest[:1], "") {
		return field.ErrorList{field.Invalid(path, digest, "must be a digest, such as sha256:HEX")}
	}
	return nil
}
