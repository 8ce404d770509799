package kind

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
)

// imageID matches the ID of an image, whole or as docker images abbreviates it.
var imageID = regexp.MustCompile(`^(sha256:[0-9a-f]{1,64}|[0-9a-f]{12,64})$`)

// parseLoad reads an entry of Options.Load. It returns what to ask of docker save, and the names that the nodes get.
func parseLoad(load string) (image string, tags []name.Tag, err error) {
	image, names, renamed := strings.Cut(load, "=")
	if !renamed {
		names = image
	}
	malformed := fmt.Errorf("load %q: want IMAGE or IMAGE=NAME,NAME, where a name is like starrocks/fe-ubuntu:3.3.0", load)
	image, err = oneImage(image)
	if err != nil {
		return "", nil, malformed
	}
	for text := range strings.SplitSeq(names, ",") {
		if imageID.MatchString(text) || strings.Contains(text, "@") {
			return "", nil, fmt.Errorf("load %q: the nodes find a loaded image by its tag, and not by an ID or a digest; want IMAGE=NAME:TAG", load)
		}
		text, err = oneImage(text)
		if err != nil {
			return "", nil, malformed
		}
		tag, err := name.NewTag(text)
		if err != nil {
			return "", nil, malformed
		}
		tags = append(tags, tag)
	}
	return image, tags, nil
}

// oneImage adds the tag latest to a bare name, which docker save would take for all the tags of a repository.
func oneImage(text string) (string, error) {
	if imageID.MatchString(text) {
		return text, nil
	}
	named, err := reference.ParseNormalizedNamed(text)
	if err != nil {
		return "", err
	}
	if reference.IsNameOnly(named) {
		return text + ":latest", nil
	}
	return text, nil
}
