package project

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/agentfile"
	"github.com/cadre/cadre/internal/extern/acp"
	"github.com/cadre/cadre/internal/files"
)

// ExternalClaims returns a claim for each of the project's files from which an installed external
// agent would take hooks, servers or other commands.
func (p *Project) ExternalClaims() (claims []agentfile.Claim) {
	for _, name := range p.Models.Externals() {
		external, err := p.Models.External(name)
		if err == nil {
			_, err = external.Executable(p.Dirs.Project)
		}
		if err == nil && p.export == nil {
			claims = append(claims, p.claimsOf(external.Program, p.Dir)...)
		}
	}
	return claims
}

// Untrusted returns the names of the files that program would obey in dir, and that the user has
// not trusted. Dir is the working directory, or its counterpart in a worktree. A program can read only
// the working files, so under --config-from none is trusted.
func (t Trust) Untrusted(program *acp.Program, dir string) (names []string) {
	for _, claim := range t.project.claimsOf(program, dir) {
		if t.project.export != nil || !t.project.Settings.TrustedNow(claim.Digest) {
			names = append(names, claim.Source)
		}
	}
	return names
}

// claimsOf looks for program's settings in dir and in its parents within the checkout.
func (p *Project) claimsOf(program *acp.Program, dir string) (claims []agentfile.Claim) {
	dirs := files.PathAndParents(dir)
	dirs = dirs[:min(p.depth()+1, len(dirs))]
	root := dirs[len(dirs)-1]
	for _, dir := range dirs {
		for _, entry := range program.ProjectSettings {
			for _, path := range filesAt(filepath.Join(dir, entry), map[string]bool{}) {
				text, _ := os.ReadFile(path) // The program cannot obey a file that cannot be read.
				if len(text) == 0 || !acp.MayRunCommands(path, string(text)) {
					continue
				}
				name, _ := files.RelWithin(root, path)
				claims = append(claims, agentfile.Claim{
					Source: filepath.ToSlash(name), Asks: []string{"acp/" + program.Name + " obeys it"},
					Digest: digestOf(program.Name+" "+name, string(text), dir),
				})
			}
		}
	}
	return claims
}

// depth returns how many levels the working directory is below the root of the checkout or the project.
func (p *Project) depth() int {
	dirs := files.PathAndParents(p.Dir)
	return max(slices.Index(dirs, p.Dirs.Repository), slices.Index(dirs, p.Dirs.Project), 0)
}

// filesAt returns the regular files at and under path. It follows symlinks, as the programs do.
func filesAt(path string, seen map[string]bool) (found []string) {
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() {
		return []string{path}
	} else if err != nil || !info.IsDir() {
		return nil
	}
	resolved, _ := filepath.EvalSymlinks(path) // Stat has just resolved it.
	if seen[resolved] {
		return nil
	}
	seen[resolved] = true
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		found = append(found, filesAt(filepath.Join(path, entry.Name()), seen)...)
	}
	return found
}

// digestOf returns a digest of a file's name and text, and of the files in dir that the text names,
// perhaps after a variable such as $CLAUDE_PROJECT_DIR. It is the same in each worktree.
func digestOf(name, text, dir string) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q", name, text)
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`\\;&|}", r) }) {
		if strings.HasPrefix(word, "$") {
			_, word, _ = strings.Cut(word, "/")
		}
		if path := agentfile.FindScript([]string{strings.TrimPrefix(word, "/")}, dir); path != "" {
			script, _ := os.ReadFile(path) // An unreadable script differs from the one that was trusted.
			fmt.Fprintf(hash, " %q %x", word, sha256.Sum256(script))
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
