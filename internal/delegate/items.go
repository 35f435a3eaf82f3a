package delegate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/supervisor"
	"github.com/cadre/cadre/internal/tools"
	"github.com/cadre/cadre/tool"
)

const itemPlaceholder = "{item}"

// An item is one element of a task's items: a string, or the text of any other JSON value.
type item string

func (i *item) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(i))
	}
	*i = item(data)
	return nil
}

func hasPlaceholder(text string) bool { return strings.Contains(text, itemPlaceholder) }

func (i item) fill(text string) string { return strings.ReplaceAll(text, itemPlaceholder, string(i)) }

func (i item) fillAll(texts []string) (filled []string) {
	for _, text := range texts {
		filled = append(filled, i.fill(text))
	}
	return filled
}

// A fileReader reads the files of a task call. It returns one attachment for all the children, or one
// for each. An attachment may be nil. window returns the size of the children's context.
type fileReader func(ctx context.Context, window func() int) ([]*tools.Attachment, error)

// attach plans the reading of a task call's files.
func (c *agentTools) attach(args taskArgs) (effects []tool.Effect, _ fileReader, err error) {
	switch {
	case len(args.Files) == 0:
	case args.Tree != "":
		return nil, nil, errors.New("files would show your own copies, not those of that tree; name them in prompt instead")
	case slices.Contains(c.agent.Runtime.Disabled, "read"):
		return nil, nil, errors.New("reading files is switched off for this run, so leave files out")
	}
	lists := [][]string{args.Files}
	if len(args.Items) > 0 && slices.ContainsFunc(args.Files, hasPlaceholder) {
		// The files that all the children get come first, so that the provider can cache them.
		own := slices.DeleteFunc(slices.Clone(args.Files), func(path string) bool { return !hasPlaceholder(path) })
		shared := slices.DeleteFunc(slices.Clone(args.Files), hasPlaceholder)
		lists = nil
		for _, item := range args.Items {
			lists = append(lists, slices.Concat(shared, item.fillAll(own)))
		}
	}
	var reads []func(context.Context) (*tools.Attachment, error)
	for _, paths := range lists {
		if len(paths) > 0 {
			more, read, err := tools.Attach(c.agent.Site.Workspace(), paths, refuseMark)
			if err != nil {
				return nil, nil, err
			}
			effects, reads = append(effects, more...), append(reads, read)
		}
	}
	return effects, func(ctx context.Context, window func() int) ([]*tools.Attachment, error) {
		sets := make([]*tools.Attachment, len(lists))
		for i, read := range reads {
			files, err := read(ctx)
			if err != nil {
				return nil, err
			}
			// At three bytes a token, this is about two thirds of the window.
			if len(files.Text) > 2*window() {
				return nil, fmt.Errorf("%s: %d bytes are too many for the child's window of %d tokens; name the files in prompt for it to read",
					strings.Join(lists[i], ", "), len(files.Text), window())
			}
			files.Text, sets[i] = c.agent.Runtime.Sites.Redact(files.Text), files
		}
		return sets, nil
	}, nil
}

// refuseMark keeps a file that imitates the runtime's mark out of a child's first message. Rewriting
// the mark would give the child a wrong copy of the file, whereas a tool's result is plainly data.
func refuseMark(text string) error {
	if WithoutMark(text) != text {
		return errors.New("its text could be taken for a message from cadre; name the file in prompt for the child to read")
	}
	return nil
}

// shareCommonStart moves the end of each message's shared part to the first line in which the
// plans differ. A shared part that would grow only a little is left as it is, so that it still
// matches the part that other children share.
func shareCommonStart(plans []supervisor.Plan) {
	if len(plans) < 2 || plans[0].Flow != nil {
		return
	}
	common := plans[0].Message.Text
	for _, p := range plans[1:] {
		if text := p.Message.Text; !strings.HasPrefix(text, common) {
			n := 0
			for n < len(text) && text[n] == common[n] {
				n++
			}
			common = common[:strings.LastIndexByte(common[:n], '\n')+1]
		}
	}
	if growth := len(common) - plans[0].Message.Shared; len(common) < minShared || 0 <= growth && growth < minShared {
		return
	}
	for _, p := range plans {
		p.Message.Shared = len(common)
	}
}
