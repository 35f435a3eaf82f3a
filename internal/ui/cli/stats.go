package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/cadre/cadre"
)

type statsCmd struct{}

func (statsCmd) Run(ctx context.Context, f *flags) error {
	stats, err := cadre.ReadStats(ctx, f.options())
	if err != nil {
		return err
	}
	for _, problem := range stats.Unreadable {
		warn("left out " + problem)
	}
	if f.Format != text {
		return printJSON(stats)
	}
	if len(stats.Rows) == 0 {
		warn("no agent has finished a run in this project yet")
		return nil
	}
	rows := [][]string{{"AGENT", "MODEL", "RUNS", "COMPLETED", "VERIFIED", "MERGED", "BEST-OF WINS", "MEDIAN TIME", "COST", "PER MERGE"}}
	for _, r := range stats.Rows {
		took := time.Duration(r.MedianSeconds * float64(time.Second)).Round(100 * time.Millisecond)
		rows = append(rows, []string{
			r.Agent, r.Model, strconv.Itoa(r.Runs),
			rate(r.Completed, r.Runs), rate(r.Verified, r.Checked), rate(r.Merged, r.Branches), rate(r.BestOfWins, r.BestOfAttempts),
			took.String(), costOrDash(r.Cost, r.KnownCost), costOrDash(r.CostPerMerge, 0),
		})
	}
	return printTable(rows)
}

// rate formats a percentage with the counts behind it, since 100% of two runs says little.
func rate(n, of int) string {
	if of == 0 {
		return "-"
	}
	return fmt.Sprintf("%d%% (%d/%d)", 100*n/of, n, of)
}
