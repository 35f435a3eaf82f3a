package limit

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cadre/cadre/event"
)

func TestSlotsAdmitInOrderWithTheUrgentFirst(t *testing.T) {
	s := NewSlots(1)
	holder, second, gone, urgent := s.Join(false), s.Join(false), s.Join(false), s.Join(true)
	last := s.Join(false)
	gone.Leave()
	for _, want := range []*Ticket{holder, urgent, second, last} {
		if !want.holds || s.Held() != 1 {
			t.Fatalf("holds = %v with %d held", want.holds, s.Held())
		}
		want.Leave()
		want.Leave()
	}
	if s.Held() != 0 || s.queue.Len() != 0 {
		t.Errorf("%d held and %d queued at the end", s.Held(), s.queue.Len())
	}
}

func TestEndpointHalvesOnceABurstAndGrowsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := NewEndpoint("", 8)
		var burst []*Ticket
		for range 8 {
			burst = append(burst, e.requests.Join(false))
		}
		for _, ticket := range burst {
			e.Pause(time.Second, true)
			ticket.Leave()
		}
		for range 20 {
			e.requests.Join(false)
		}
		held := []int{e.requests.Held()}
		time.Sleep(time.Second)
		synctest.Wait()
		for range 6 {
			held = append(held, e.requests.Held())
			e.Succeeded()
		}
		if got := [7]int(held); got != [7]int{0, 4, 5, 6, 7, 8, 8} {
			t.Errorf("in flight: %v", got)
		}
	})
}

func TestSessionsTakeTurnsAtAServerInTheOrderThatTheyCame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		order := make(chan int, 4)
		var sessions sync.WaitGroup
		for i := range cap(order) {
			sessions.Go(func() {
				leave, _ := NewEndpoint(t.Name(), 1).Enter(t.Context(), true)
				defer leave()
				order <- i
				time.Sleep(time.Second)
			})
			if synctest.Wait(); len(order) != 1 {
				t.Errorf("%d requests are in flight", len(order))
			}
		}
		sessions.Wait()
		if got := [...]int{<-order, <-order, <-order, <-order}; got != [...]int{0, 1, 2, 3} {
			t.Errorf("they went in the order %v", got)
		}
	})
}

func TestNoAccountIsOverspent(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			accounts := []*Account{NewAccount(event.Amount{Tokens: 1 + rng.IntN(50_000), USD: rng.Float64()})}
			for range 5 {
				accounts = append(accounts, accounts[rng.IntN(len(accounts))].Sub("child", event.Amount{USD: rng.Float64() / 2}))
			}
			var wg sync.WaitGroup
			for range 40 {
				account, patience, used := accounts[rng.IntN(len(accounts))], time.Duration(rng.IntN(10_000))*time.Millisecond, min(rng.Float64()*2, 1)
				quote := Quote{Input: rng.IntN(2000), Output: 1 + rng.IntN(2000), InputRate: 1e-5, OutputRate: 5e-5}
				wg.Go(func() { spend(t, account, quote, patience, used) })
			}
			wg.Wait()
			for _, a := range accounts {
				over := a.spent.USD > a.cap.USD+1e-12 || a.cap.Tokens > 0 && a.spent.Tokens > a.cap.Tokens
				if over || a.open != 0 || a.held != (event.Amount{}) || len(a.waiting) != 0 {
					t.Fatalf("seed %d: %+v", seed, a)
				}
			}
		})
	}
}

func spend(t *testing.T, account *Account, quote Quote, patience time.Duration, used float64) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	r, err := account.Reserve(ctx, quote)
	if _, exceeded := errors.AsType[*Exceeded](err); exceeded || errors.Is(err, context.DeadlineExceeded) {
		return
	}
	if err != nil || r.Output > quote.Output {
		t.Errorf("reserved %+v, %v", r, err)
		return
	}
	time.Sleep(time.Second)
	r.Settle(event.Amount{Tokens: int(float64(r.Amount().Tokens) * used), USD: r.Amount().USD * used})
}
