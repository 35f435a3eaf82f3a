package cadre_test

import (
	"testing"

	"github.com/cadre/cadre"
	"github.com/cadre/cadre/event"
	. "github.com/cadre/cadre/llm/llmtest"
)

// reviewing opens the latest session anew, as after a restart, and calls f with the review of an agent.
func (w *world) reviewing(agent string, f func(*cadre.Review)) {
	w.t.Helper()
	id := w.session.ID()
	_, err := w.try(func(o cadre.Options) (*cadre.Session, error) { return cadre.Resume(id, o) }, func(s *cadre.Session) (*cadre.Result, error) {
		review, err := cadre.OpenReview(s, agent)
		if err == nil {
			f(review)
		}
		return nil, err
	})
	must(w.t, err)
}

// sendComment comments on the first line of a file, and sends the comment back.
func (w *world) sendComment(r *cadre.Review, file, text string) {
	w.t.Helper()
	must(w.t, r.Comment(event.Comment{File: file, Line: 1, Code: []string{"+the line"}, Text: text}))
	_, err := r.Send(w.ctx, "")
	must(w.t, err)
}

func (w *world) diffs(r *cadre.Review) (whole, since string) {
	w.t.Helper()
	whole, known, err := r.Diff(w.ctx)
	if must(w.t, err); known == nil {
		return whole, "unknown"
	}
	return whole, *known
}

func (w *world) stateOf(agent string) *event.Agent { return w.session.State().Agent(agent) }

func (w *world) mergeAll() {
	w.t.Helper()
	merges, err := w.session.Merge(w.ctx, "all")
	must(w.t, err)
	if len(merges) != 1 || !merges[0].OK {
		w.t.Fatalf("the merges are %+v", merges)
	}
}

// allRead returns the text of every message in the latest request for a brief.
func (w *world) allRead(brief string) (text string) {
	for _, m := range w.last(brief).Request.Messages {
		text += m.Text + "\n"
	}
	return text
}

func newReviewWorld(t *testing.T, script Script) *world {
	w := newWorld(t, script)
	w.write("README", "read me\n")
	w.commit()
	w.settings("mode = 'auto'\nverify = '! grep -rq --exclude-dir=.git wrong .'")
	return w
}

func isolatedWorker(brief string) Step { return task(brief, Args{"agent": "worker", "isolate": true}) }

func TestCommentsResumeAChildWithoutItsParent(t *testing.T) {
	w := newReviewWorld(t, Script{
		"lead":  {isolatedWorker("first"), isolatedWorker("other"), Say("delegated"), Say("noted")},
		"first": {write("a", "wrong\n"), write("b", "kept\n"), Say("done"), shell("echo right > a"), Say("corrected")},
		"other": {write("c", "other\n"), Say("done")}, // It takes over the first child's directory.
	})
	w.prompt("lead")
	w.reviewing("worker-0", func(r *cadre.Review) {
		_, err := r.Send(w.ctx, " ")
		refused(t, err, "nothing to send")
		refused(t, r.Comment(event.Comment{Text: "where?"}), "needs a file")
		must(t, r.Comment(event.Comment{File: "b", Line: 1, Code: []string{"+kept"}, Text: "withdrawn"}))
		must(t, r.Comment(event.Comment{File: "b", Line: 1, Code: []string{"+kept"}}))
		must(t, r.Comment(event.Comment{File: "a", Line: 1, Code: []string{"+wrong"}, Text: "Make it right."}))
	})
	w.reviewing("worker-0", func(r *cadre.Review) {
		equal(t, w.stateOf("worker-0").FinalCheck().Passed(), false)
		_, err := r.Send(w.ctx, "Nearly there.")
		must(t, err)
		has(t, w.allRead("first"), "Address review comments on a\n\nNearly there.\n\na:1\n> +wrong\nMake it right.")
		lacks(t, w.allRead("first"), "withdrawn")
		equal(t, len(w.asked("lead")), 3)
		equal(t, w.session.State().Root.Name, event.Lead)
		equal(t, len(w.stateOf("worker-0").Review.Unsent), 0)
		equal(t, w.stateOf("worker-0").FinalCheck().Passed(), true)
		whole, since := w.diffs(r)
		has(t, whole, "+right", "+kept")
		has(t, since, "-wrong\n+right")
		lacks(t, since, "kept")
	})
	w.resume("what happened?")
	has(t, w.allRead("lead"), "The person reviewed its diff, and resumed worker-0 with these comments: Nearly there. (a:1) Make it right.", "corrected")
}

func TestAReviewedChildKeepsItsAncestorsLimitsAndAsksTheUser(t *testing.T) {
	w := newReviewWorld(t, Script{
		"lead":   {task("middle", Args{"agent": "fenced", "owns": []string{"a"}}), Say("delegated")},
		"middle": {task("leaf", Args{"agent": "curious", "isolate": true}), Say("passed on")},
		"leaf":   {write("a", "one\n"), Say("done"), Call("ask", Args{"question": "Which?"}), write("secret", "x"), read("a"), write("a", "two\n"), Say("changed")},
	})
	w.agent("fenced", "tools: read, write, edit, shell, task, ask")
	w.agent("curious", "tools: read, write, ask")
	w.attend(func(*event.Question) event.Answer { return event.Answer{Yes: true, Text: "the second"} })
	w.prompt("lead")
	w.reviewing("curious-0", func(r *cadre.Review) {
		w.sendComment(r, "a", "Change it.")
		has(t, w.allRead("leaf"), "the second")
		equal(t, w.stateOf("curious-0").Denials, 1)
		whole, _ := w.diffs(r)
		has(t, whole, "+two")
		lacks(t, whole, "secret")
	})
}

func TestCommentsAfterAMergeAndACleanStartFromTheUsersFiles(t *testing.T) {
	w := newReviewWorld(t, Script{
		"lead": {isolatedWorker("work"), Say("delegated")},
		"work": {write("a", "one\n"), Say("done"), shell("echo two >> a"), Say("added")},
	})
	w.prompt("lead")
	w.reviewing("worker-0", func(r *cadre.Review) {
		w.mergeAll()
		repository, err := cadre.OpenRepository(w.ctx, w.opts)
		must(t, err)
		_, err = repository.Clean(w.ctx, false)
		must(t, err)
		_, _, err = r.Diff(w.ctx)
		refused(t, err, "the branch of worker-0 has been removed")
		w.sendComment(r, "a", "Add a line.")
		whole, since := w.diffs(r)
		has(t, whole, " one\n+two")
		equal(t, since, "unknown")
		w.mergeAll()
	})
	equal(t, w.read("a"), "one\ntwo\n")
}

func TestTheDiffSinceCommentsLeavesOutANewBase(t *testing.T) {
	w := newReviewWorld(t, Script{
		"lead": {isolatedWorker("work"), Say("delegated")},
		"work": {shell("echo child > README"), Say("done"), shell("echo both > README"), Say("resolved")},
	})
	w.prompt("lead")
	w.write("README", "user\n")
	w.write("unrelated", "the user's\n")
	w.commit()
	w.reviewing("worker-0", func(r *cadre.Review) {
		merges, err := w.session.Merge(w.ctx, "worker-0")
		must(t, err)
		equal(t, merges[0].OK, false)
		w.sendComment(r, "README", "Resolve it.")
		_, since := w.diffs(r)
		has(t, since, "+both")
		lacks(t, since, "unrelated")
		w.mergeAll()
	})
	equal(t, w.read("README"), "both\n")
}

func TestAnInterruptedRevisionIsContinued(t *testing.T) {
	var w *world
	interrupts := func(turn *Turn) error {
		w.interrupt()
		<-turn.Context.Done()
		return turn.Context.Err()
	}
	w = newReviewWorld(t, Script{
		"lead": {isolatedWorker("work"), Say("delegated")},
		"work": {write("a", "one\n"), Say("done"), first(interrupts, shell("echo two > a")), Say("changed")},
	})
	w.prompt("lead")
	w.reviewing("worker-0", func(r *cadre.Review) { w.sendComment(r, "a", "Change it.") })
	equal(t, w.stateOf("worker-0").Interrupted, true)
	w.ctx = t.Context()
	w.reviewing("worker-0", func(r *cadre.Review) {
		_, err := w.session.Continue(w.ctx, "")
		must(t, err)
		_, since := w.diffs(r)
		has(t, since, "-one\n+two")
		equal(t, len(w.asked("lead")), 2)
	})
}

func TestCommentsAreKeptIfTheChildCannotResume(t *testing.T) {
	w := newReviewWorld(t, Script{"lead": {isolatedWorker("work"), Say("delegated")}, "work": {write("a", "one\n"), Say("done")}})
	w.settings("mode = 'auto'\nsave_subagents = false")
	w.prompt("lead")
	w.reviewing("worker-0", func(r *cadre.Review) {
		must(t, r.Comment(event.Comment{File: "a", Text: "Rename it."}))
		_, err := r.Send(w.ctx, "")
		refused(t, err, "worker-0 cannot be resumed, so the comments were not sent")
		equal(t, len(w.stateOf("worker-0").Review.Unsent), 1)
		equal(t, w.stateOf("worker-0").Status, event.Completed)
	})
}

func TestCommentsOnAChainGoToTheStepThatChangedTheFile(t *testing.T) {
	w := newReviewWorld(t, Script{
		"one": {write("a", "one\n"), Say("done"), shell("echo wrong > a"), Say("changed")},
		"two": {write("b", "two\n"), Say("finished")},
	})
	_, err := w.try(cadre.Open, func(s *cadre.Session) (*cadre.Result, error) {
		return s.RunFlow(w.ctx, cadre.Flow{Kind: event.Chain, Worktree: true, Steps: []event.Step{{Agent: "worker", Task: "one"}, {Agent: "worker", Task: "two"}}})
	})
	must(t, err)
	w.reviewing("chain-0", func(r *cadre.Review) {
		w.sendComment(r, "a", "Change it.")
		_, since := w.diffs(r)
		has(t, since, "-one\n+wrong")
		equal(t, len(w.asked("two")), 2)
		equal(t, w.stateOf("chain-0").FinalCheck().Failed(), true)
	})
}

func TestThePersonPicksAnotherWinner(t *testing.T) {
	w := newReviewWorld(t, attempts(picks(1),
		[]Step{write("answer", "A\n"), write("only-a", "A\n"), Say("wrote A")},
		append(writes("B\n"), shell("echo better B > answer"), Say("improved B")),
		[]Step{rejected},
	))
	flow := w.bestOf3("worker").Agents[0].Name
	picked := func(r *cadre.Review) {
		_, err := r.Pick(w.ctx)
		must(t, err)
	}
	for name, why := range map[string]string{"worker-0": "the winner already", "worker-2": "did not complete", flow: "not an attempt"} {
		w.reviewing(name, func(r *cadre.Review) {
			_, err := r.Pick(w.ctx)
			refused(t, err, why)
		})
	}
	requests := len(w.requests)
	w.reviewing("worker-1", picked)
	equal(t, len(w.requests), requests)
	equal(t, w.stateOf(flow).Choice.Rule, event.Picked)
	equal(t, w.stateOf(flow).Response, "wrote B")
	equal(t, w.stateOf(flow).FinalCheck().Passed(), true)
	equal(t, w.stateOf("worker-0").Merge, event.NotChosen)

	// Comments on the flow's diff go to the winner, who stays the winner.
	w.reviewing(flow, func(r *cadre.Review) {
		w.sendComment(r, "answer", "Improve it.")
		equal(t, len(w.requests), requests+2)
		_, since := w.diffs(r)
		has(t, since, "-B\n+better B")
	})
	repository, err := cadre.OpenRepository(w.ctx, w.opts) // as `cadre merge all` does
	must(t, err)
	ready, err := repository.Branches(w.ctx, "all")
	must(t, err)
	equal(t, len(ready), 1)
	_, err = repository.Merge(w.ctx, ready)
	must(t, err)
	equal(t, w.read("answer")+w.read("only-a"), "better B\n")
	lacks(t, w.git("log -p"), "only-a")

	// After a merge, another pick and another merge exchange the work.
	w.reviewing("worker-0", func(r *cadre.Review) {
		picked(r)
		w.mergeAll()
	})
	equal(t, w.read("answer")+w.read("only-a"), "A\nA\n")
}

func TestTheLeadLearnsOfAPickAmongItsChildsAttempts(t *testing.T) {
	script := attempts(picks(1), writes("A"), writes("B"), writes("wrong"))
	script["lead"] = []Step{task("go", Args{"agent": "trio"}), Say("delegated"), Say("noted")}
	w := newReviewWorld(t, script)
	w.agent("trio", "tools: read, write\nbest_of: 3")
	w.prompt("lead")
	w.reviewing("trio-2", func(r *cadre.Review) {
		_, err := r.Pick(w.ctx)
		must(t, err)
		w.mergeAll()
	})
	equal(t, w.read("answer"), "B")
	w.resume("what happened?")
	has(t, w.allRead("lead"), "The person compared the attempts, and picked trio-2.")
}

func TestCommentsResumeAnExternalAgent(t *testing.T) {
	w := newACPWorld(t, nil)
	w.write("README", "read me\n")
	w.commit()
	w.runJob(cadre.Job{Agent: "worker", Worktree: true, Prompt: acpSteps("run echo one > a", "say done")})
	w.reviewing("worker-0", func(r *cadre.Review) {
		w.sendComment(r, "a", "Change it.")
		// This program cannot load a session, so it is told what it has done. It then repeats its prompt.
		has(t, w.stateOf("worker-0").Response, "echo one > a", "a:1\n> +the line\nChange it.")
		whole, since := w.diffs(r)
		has(t, whole, "+one")
		equal(t, since, "")
	})
}
