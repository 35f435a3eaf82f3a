package git

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/cadre/cadre/internal/files"
)

// hasBeenUsed reports whether git has already worked on the files of the repository's main checkout,
// and so has had the chance to run its programs. Git then has a file's present inode and change
// time in its index. An archive cannot bring those, because they are chosen as it is unpacked.
func (c Command) hasBeenUsed(ctx context.Context, commonDir string) bool {
	root := repositoryPath(commonDir)
	// With --debug, each name is followed by a NUL and five lines of metadata, and then by the next name.
	text, _ := c.Text(ctx, "-C", root, "--git-dir", commonDir, "--work-tree", root, "ls-files", "-z", "--debug") // An error means no.
	for {
		name, rest, _ := strings.Cut(text, "\x00")
		lines := strings.SplitAfterN(rest, "\n", 6)
		if len(lines) < 5 {
			return false
		}
		if isAsIndexed(root, name, lines[0], lines[2]) {
			return true
		}
		text = strings.Join(lines[5:], "")
	}
}

// isAsIndexed reports whether a file in root has the change time and inode in the given lines of git ls-files --debug.
func isAsIndexed(root, name, timeLine, inodeLine string) bool {
	path := filepath.Join(root, name)
	// An archive's author could know the metadata of a file outside it, such as one in a container image.
	if resolved, err := filepath.EvalSymlinks(path); err != nil || resolved != path || !filepath.IsLocal(name) {
		return false
	}
	inode, changed := files.InodeAndChangeTime(path)
	return inode != 0 && strings.HasSuffix(inodeLine, fmt.Sprintf("ino: %d\n", uint32(inode))) && // Git keeps 32 bits.
		strings.HasSuffix(timeLine, fmt.Sprintf("ctime: %d:%d\n", changed.Unix(), changed.Nanosecond()))
}
