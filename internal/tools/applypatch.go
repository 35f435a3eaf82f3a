package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/cadre/cadre/internal/files"
	"github.com/cadre/cadre/internal/tools/patch"
	"github.com/cadre/cadre/tool"
)

// PatchName is the name of the tool that applies a patch. The tool is not in the catalog, because
// it is only another way to call edit and write, and comes and goes with them. See [Parts].
const PatchName = "apply_patch"

var patchTool = boxTool((*Box).planPatch, tool.Tool{
	Tool:    Definition(PatchName),
	Traits:  tool.Writes,
	Display: tool.Display{Style: tool.StyleDiff},
	Order:   tool.Sequential,
})

// PatchTool returns the declaration of the tool that applies a patch. It has no Plan function.
func PatchTool() tool.Tool { return patchTool.Tool }

type patchArgs struct {
	Input string `json:"input"`
}

func (b *Box) planPatch(args patchArgs) (action tool.Action, err error) {
	if args.Input == "" {
		return action, missing("input")
	}
	sections, err := patch.Parse(args.Input)
	if err != nil {
		return action, err
	}
	var names []string
	for i := range sections {
		effects, err := resolveSection(b.ws, &sections[i])
		if err != nil {
			return action, err
		}
		action.Effects, names = append(action.Effects, effects...), append(names, b.ws.Rel(sections[i].Path))
	}
	action.Summary = firstLine(strings.Join(names, ", "))
	// Whichever files need approval, the user is shown what happens to each of them.
	for i, e := range action.Effects {
		if e.Kind == tool.Write {
			action.Effects[i].Preview = func() (string, error) { return b.previewPatch(sections, e.Target) }
		}
	}
	action.Run = func(ctx context.Context) (tool.Result, error) {
		draft, err := newDraft(b, sections)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return tool.Result{}, fmt.Errorf("no file was changed: %w", err)
		}
		return draft.save()
	}
	return action, nil
}

// resolveSection resolves the paths in f, and returns its effects.
func resolveSection(ws *files.Workspace, f *patch.File) (effects []tool.Effect, err error) {
	if (f.Op == patch.Delete || f.MoveTo != "") && ws.IsLink(f.Path) {
		return nil, fmt.Errorf("%s is a symbolic link; move or delete it with the shell", f.Path)
	}
	if strings.HasSuffix(f.Path, "/") || strings.HasSuffix(f.MoveTo, "/") {
		return nil, fmt.Errorf("%s: a path in the patch names a folder; name a file", f.Path)
	}
	if f.Path, err = resolve(ws, f.Path); err != nil {
		return nil, err
	}
	var added strings.Builder
	for _, h := range f.Hunks {
		added.WriteString(strings.Join(h.New(), "\n") + "\n")
	}
	content := f.Content + added.String()
	effects = []tool.Effect{{Kind: tool.Write, Target: f.Path, Content: content}}
	if f.Op == patch.Update { // An update needs no earlier read, and its errors and moves reveal the file.
		effects = append(effects, reads(f.Path)...)
	}
	if f.MoveTo != "" {
		f.MoveTo, err = resolve(ws, f.MoveTo)
		effects = append(effects, tool.Effect{Kind: tool.Write, Target: f.MoveTo, Content: content})
	}
	return effects, err
}

func (b *Box) previewPatch(sections []patch.File, path string) (string, error) {
	draft, err := newDraft(b, sections)
	if err != nil {
		return "", err
	}
	f, from, to := draft.byPath[path], b.ws.Rel(path), b.ws.Rel(path)
	if f.before.Version == 0 {
		from = "/dev/null"
	}
	if !f.exists {
		to = "/dev/null"
	}
	return udiff.Unified(from, to, newDocument(f.before).shown, newDocument(f.after).shown), nil
}

// A draft is the outcome of a patch, computed in memory before any file is changed.
type draft struct {
	box    *Box
	files  []*draftFile
	byPath map[string]*draftFile
}

type draftFile struct {
	path          string
	before, after files.File
	// exists says whether the file exists after the patch.
	exists bool
	// known is set if the agent knows the content of after, and so may replace all of it.
	known bool
}

func newDraft(b *Box, sections []patch.File) (*draft, error) {
	d := &draft{box: b, byPath: map[string]*draftFile{}}
	for _, section := range sections {
		f, err := d.load(section.Path)
		if err != nil {
			return nil, err
		}
		if err := d.apply(f, section); err != nil {
			return nil, fmt.Errorf("%s: %w", b.ws.Rel(f.path), err)
		}
	}
	return d, nil
}

func (d *draft) load(path string) (*draftFile, error) {
	if f := d.byPath[path]; f != nil {
		return f, nil
	}
	file, err := d.box.ws.Load(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file.Metadata = files.MetadataOf(path) // It goes with the file if that is moved or restored.
	f := &draftFile{path: path, before: file, after: file, exists: err == nil, known: d.box.seen.check(path, file.Version) == nil}
	d.files, d.byPath[path] = append(d.files, f), f
	return f, nil
}

func (d *draft) apply(f *draftFile, section patch.File) (err error) {
	switch doc := newDocument(f.after); {
	case section.Op != patch.Add && !f.exists:
		return errors.New("does not exist; check the path, or add the file")
	case section.Op != patch.Update && !f.known:
		return d.box.seen.check(f.path, f.before.Version)
	case section.Op == patch.Add:
		f.exists = true
		f.after, err = doc.apply(udiff.Lines(doc.shown, section.Content))
	case section.Op == patch.Delete:
		f.exists, f.after.Text = false, ""
	default:
		if f.after, err = applyHunks(doc, section.Hunks); err == nil && section.MoveTo != "" && section.MoveTo != f.path {
			err = d.move(f, section.MoveTo)
		}
	}
	if len(f.after.Text) > files.MaxFile {
		return errTooLarge
	}
	return err
}

func applyHunks(doc document, hunks []patch.Hunk) (files.File, error) {
	text, err := patch.Apply(doc.shown, hunks)
	if mismatch, ok := errors.AsType[*patch.MismatchError](err); ok {
		err = fmt.Errorf("%w. %s", err, describeMismatch(doc.shown, mismatch.Old, "the hunk"))
	}
	if err != nil {
		return files.File{}, err
	}
	return doc.apply(udiff.Lines(doc.shown, text))
}

func (d *draft) move(from *draftFile, path string) error {
	to, err := d.load(path)
	if err != nil {
		return err
	}
	if to.exists {
		return fmt.Errorf("cannot move to %s, which exists; delete that file first", d.box.ws.Rel(path))
	}
	to.after.Text, to.after.BOM, to.after.Metadata = from.after.Text, from.after.BOM, from.after.Metadata
	to.exists, to.known = true, from.known
	from.after.Text, from.exists, from.known = "", false, true
	return nil
}

// save stores the draft. If one file cannot be stored, it restores those that were.
func (d *draft) save() (result tool.Result, err error) {
	ws := d.box.ws
	var restores []func() error
	// Files are deleted last, so that a crash in between loses no text that was being moved.
	for _, deleting := range []bool{false, true} {
		for _, f := range d.files {
			if existed := f.before.Version != 0; f.exists == deleting || f.exists == existed && (!existed || f.after == f.before) {
				continue
			}
			restore, err := f.save(ws)
			if err != nil {
				return rollBack(result.Changed, restores, err)
			}
			restores, result.Changed = append(restores, restore), append(result.Changed, ws.Rel(f.path))
			result.Text += f.verb() + " " + ws.Rel(f.path) + "\n"
		}
	}
	for _, f := range d.files {
		if f.known && f.exists {
			d.box.seen.mark(f.path, f.after.Version)
		}
	}
	if result.Text = strings.TrimSpace(result.Text); result.Text == "" {
		result.Text = "the files already have that content"
	}
	return result, nil
}

// rollBack restores the changed files after cause has stopped the patch.
func rollBack(changed []string, restores []func() error, cause error) (result tool.Result, _ error) {
	for i, restore := range slices.Backward(restores) { // A later file may be in a folder made for an earlier one.
		if err := restore(); err != nil {
			result.Changed = append(result.Changed, changed[i])
			cause = fmt.Errorf("%w; and this file could not be restored: %w", cause, err)
		}
	}
	if result.Changed != nil {
		return result, cause
	}
	return result, fmt.Errorf("no file was changed: %w", cause)
}

func (f *draftFile) verb() string {
	switch {
	case !f.exists:
		return "deleted"
	case f.before.Version == 0:
		return "wrote"
	}
	return "edited"
}

// save stores one file, and returns a function that restores what was there.
func (f *draftFile) save(ws *files.Workspace) (restore func() error, err error) {
	var newDirs []string
	for dir := filepath.Dir(f.path); !files.Exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		newDirs = append(newDirs, dir)
	}
	if f.exists {
		f.after.Version, err = ws.Save(f.path, f.after)
	} else {
		f.after.Version, err = 0, ws.Remove(f.path, f.before.Version)
	}
	return func() error {
		if f.before.Version == 0 {
			err := ws.Remove(f.path, f.after.Version)
			for _, dir := range newDirs {
				_ = os.Remove(dir) // A folder that someone else has put a file in stays.
			}
			return err
		}
		_, err := ws.Save(f.path, files.File{Text: f.before.Text, BOM: f.before.BOM, Version: f.after.Version, Metadata: f.before.Metadata})
		return err
	}, err
}
