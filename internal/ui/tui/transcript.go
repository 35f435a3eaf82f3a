package tui

import (
	"slices"

	"github.com/cadre/cadre/event"
	"github.com/cadre/cadre/internal/ui/tui/paint"
	"github.com/cadre/cadre/internal/view"
)

// A transcript turns an agent's [view.Transcript] and draft into blocks. It
// creates each block once, so that the block keeps its cached lines and stays expanded.
type transcript struct {
	session *session
	agent   string

	// blocks starts with settled blocks, which stay. The reply that is streaming follows them.
	blocks  []block
	settled int
	entries int // how many entries have their blocks

	draft          draftBlocks
	streamingCalls []block // for the calls that started before their reply was complete
	streamingCount int     // how many calls those blocks show
}

// add appends blocks that come from the UI and not from events, such as a command's result.
func (t *transcript) add(blocks ...block) {
	t.settle()
	t.blocks = append(t.blocks, blocks...)
	t.settled = len(t.blocks)
}

// sync brings the blocks up to date, and returns them.
func (t *transcript) sync() []block {
	if source := t.settle(); source != nil {
		t.draft.sync(t.session.drafts.Of(t.agent))
		t.streamingCalls = t.appendCalls(t.streamingCalls, source.StreamingCalls[t.streamingCount:])
		t.streamingCount = len(source.StreamingCalls)
		t.blocks = append(t.draft.appendTo(t.blocks), t.streamingCalls...)
	}
	return t.blocks
}

// settle leaves only the settled blocks in t.blocks, and adds those of new
// entries. It returns the source of the entries, or nil while that is loading.
func (t *transcript) settle() *view.Transcript {
	t.blocks = t.blocks[:t.settled]
	source := t.session.Transcript(t.agent)
	if source == nil {
		return nil
	}
	for _, entry := range source.Entries[t.entries:] {
		t.addEntry(entry)
	}
	t.entries, t.settled = len(source.Entries), len(t.blocks)
	return source
}

func (t *transcript) addEntry(entry *view.Entry) {
	add := func(blocks ...block) { t.blocks = append(t.blocks, blocks...) }
	agent := t.session.State.Agent(entry.Agent)
	switch entry.Kind {
	case view.KindUser:
		message := &messageBlock{from: entry.From, text: entry.Text}
		if entry.From == "" && t.session.State.Agent(t.agent).Parent != "" {
			message.from = "you"
		}
		add(message)
	case view.KindReply:
		if entry.Reasoning != "" {
			add(&detailsBlock{title: "Thought", body: entry.Reasoning})
		}
		add(markdownBlocks(entry.Text)...)
		t.blocks = t.appendCalls(t.blocks, entry.Calls)
		if entry.Agent == "" { // the reply is this agent's own, and not the answer of a job in the chat
			t.streamingCalls, t.streamingCount = nil, 0
		}
	case view.KindNote, view.KindSummary:
		if !entry.Withdrawn { // that message went back into the input box
			add(&detailsBlock{title: entry.Title, body: entry.Text})
		}
	case view.KindEnd:
		add(&endBlock{entry, t})
	case view.KindNotice:
		add(&noticeBlock{entry})
	case view.KindCheck:
		add(static(func(f format) []string {
			return withGap(drawCheck(f, entry.Check, view.CheckBadge(entry.Check).Tone, f.width))
		}))
	case view.KindEvidence:
		add(&evidenceBlock{Evidence: entry.Evidence, state: t.session.State, agent: agent, seq: entry.Seq})
	case view.KindJob:
		if entry.Text != "" {
			add(&messageBlock{text: entry.Text})
		}
		add(&delegation{transcript: t, root: agent})
	}
}

// appendCalls appends blocks for calls of one reply. Consecutive calls that start agents share a block.
func (t *transcript) appendCalls(blocks []block, calls []*view.Call) []block {
	for _, call := range calls {
		var last block
		if len(blocks) > 0 {
			last = blocks[len(blocks)-1]
		}
		d, afterDelegation := last.(*delegation)
		previous, afterCall := last.(*callBlock)
		switch {
		case call.Layout != view.ShowAgents:
			tight := afterCall && previous.Layout == view.ShowSummary && call.Layout == view.ShowSummary
			blocks = append(blocks, &callBlock{Call: call, transcript: t, tight: tight})
		case afterDelegation && d.root == nil && d.calls[0].SameReply(call):
			d.calls = append(d.calls, call)
		default:
			blocks = append(blocks, &delegation{transcript: t, calls: []*view.Call{call}})
		}
	}
	return blocks
}

// callSign draws the symbol for the status of one of the agent's calls.
func (t *transcript) callSign(c canvas, call *view.Call) string {
	return c.sign(call.StatusIn(t.session.State.Agent(t.agent)))
}

// unreadMessages returns the messages from the user and other agents that the agent has not read.
func (t *transcript) unreadMessages() (texts []string) {
	if source := t.session.Transcript(t.agent); source != nil {
		for _, entry := range source.Unread {
			if entry.Kind == view.KindUser {
				texts = append(texts, entry.Text)
			}
		}
	}
	return texts
}

// draftBlocks are the blocks of a reply that is streaming. Only the last one is laid out again when more text arrives.
type draftBlocks struct {
	shown     view.Draft
	reasoning *detailsBlock
	text      []block
}

func (d *draftBlocks) sync(draft view.Draft) {
	if draft.ID != d.shown.ID {
		*d = draftBlocks{}
	}
	if len(draft.Reasoning) > len(d.shown.Reasoning) && len(d.shown.Reasoning) < maxExpanded {
		if d.reasoning == nil {
			d.reasoning = &detailsBlock{title: "Thinking…"}
		}
		d.reasoning.body = draft.Reasoning
		d.reasoning.clear()
	}
	if added := draft.Text[len(d.shown.Text):]; added != "" && d.text == nil {
		d.text = pieceBlocks(paint.Piece{Text: added}.Split())
	} else if added != "" {
		d.text = slices.Concat(d.text, d.text[len(d.text)-1].(*markdownBlock).extend(added))
	}
	d.shown = draft
}

func (d *draftBlocks) appendTo(blocks []block) []block {
	if d.reasoning != nil {
		blocks = append(blocks, d.reasoning)
	}
	return append(blocks, d.text...)
}

// A noticeBlock has no cache, because the entry's text changes as more notices are combined in it.
type noticeBlock struct{ entry *view.Entry }

func (n *noticeBlock) draw(c canvas) []string {
	return drawRemark(c.format, view.Span{Text: n.entry.Text, Tone: view.Warn})
}

// An endBlock says why an agent did not complete.
type endBlock struct {
	entry      *view.Entry
	transcript *transcript
}

func (e *endBlock) draw(c canvas) []string {
	if e.entry.Continued {
		return nil
	}
	status := view.Status(e.entry.Status)
	text := status.Word() + ": " + e.entry.Text
	if status == view.Canceled {
		text = status.Display().Label
	}
	lines := remark(c.style(status.Tone()), status.Sign(), text, c.textWidth())
	if root := e.transcript.session.State.CurrentJob(); !c.busy && root.ReportSeq == e.entry.Seq && root.Status != event.Limit && e.transcript.agent == event.Lead {
		lines = append(lines, "  "+hints(c.textWidth()-2, "/continue", "goes on from here"))
	}
	return withGap(lines)
}
