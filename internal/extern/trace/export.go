package trace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	maxQueue    = 16384 // spans; more are dropped
	maxBatch    = 1 << 20
	batchDelay  = time.Second
	requestTime = 10 * time.Second
	flushTime   = 200 * time.Millisecond // at the end, for a collector that has yet to answer
	provenTime  = time.Second            // and for one that has taken the last request
)

// HeaderNames returns the variables that may hold a collector's key.
func HeaderNames() []string {
	return []string{"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"}
}

// An exporter sends spans in batches, each once.
type exporter struct {
	url      string
	header   http.Header
	grpc     bool
	client   *http.Client
	resource message
	patience time.Duration // at the end; 0 goes by how the collector has answered

	queue   chan message
	dropped bool
	abort   context.CancelCauseFunc
	done    chan struct{}
	healthy atomic.Bool // the last batch arrived
	err     error       // why one did not
}

// newExporter returns nil if env names no collector.
func newExporter(env func(string) string) *exporter {
	option := func(name string) string {
		return cmp.Or(env("OTEL_EXPORTER_OTLP_TRACES_"+name), env("OTEL_EXPORTER_OTLP_"+name))
	}
	exporters, endpoint := strings.ToLower(env("OTEL_TRACES_EXPORTER")), option("ENDPOINT")
	if strings.EqualFold(env("OTEL_SDK_DISABLED"), "true") || !strings.Contains(exporters, "otlp") && (exporters != "" || endpoint == "") {
		return nil
	}
	x := &exporter{header: http.Header{}, grpc: strings.EqualFold(option("PROTOCOL"), "grpc")}
	if ms, err := strconv.ParseUint(env("OTEL_BSP_EXPORT_TIMEOUT"), 10, 32); err == nil {
		x.patience = time.Duration(ms) * time.Millisecond
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	for key, value := range pairs(option("HEADERS")) {
		x.header.Set(key, value)
	}
	x.header.Set("Content-Type", "application/x-protobuf")
	switch {
	case x.grpc:
		x.url = strings.TrimRight(cmp.Or(endpoint, "http://localhost:4317"), "/") + "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
		x.header.Set("Content-Type", "application/grpc")
		x.header.Set("Te", "trailers")
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetHTTP2(true)
		transport.Protocols.SetUnencryptedHTTP2(true)
	case env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != "":
		x.url = endpoint
	default:
		x.url = strings.TrimRight(cmp.Or(endpoint, "http://localhost:4318"), "/") + "/v1/traces"
	}
	// A redirect would take the headers, and the key in them, elsewhere.
	x.client = &http.Client{Transport: transport, Timeout: requestTime, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

	attributes := pairs(env("OTEL_RESOURCE_ATTRIBUTES"))
	attributes["service.name"] = cmp.Or(env("OTEL_SERVICE_NAME"), attributes["service.name"], "cadre")
	for key, value := range attributes {
		x.resource = x.resource.attribute(1, key, value)
	}
	return x
}

// start is put off until there is a span, since a session may be opened only to be read.
func (x *exporter) start() {
	if x.queue == nil {
		ctx, abort := context.WithCancelCause(context.Background())
		x.queue, x.abort, x.done = make(chan message, maxQueue), abort, make(chan struct{})
		go x.run(ctx)
	}
}

// pairs reads key=value,key=value, with percent escapes in the values.
func pairs(text string) map[string]string {
	found := map[string]string{}
	for entry := range strings.SplitSeq(text, ",") {
		key, value, ok := strings.Cut(entry, "=")
		if plain, err := url.PathUnescape(strings.TrimSpace(value)); ok && err == nil {
			found[strings.TrimSpace(key)] = plain
		}
	}
	return found
}

func (x *exporter) add(span message) {
	select {
	case x.queue <- span:
	default:
		x.dropped = true
	}
}

func (x *exporter) run(ctx context.Context) {
	defer close(x.done)
	defer x.client.CloseIdleConnections()
	// An empty request opens the connection, and shows whether the last batch is worth waiting for.
	x.healthy.Store(x.send(ctx, nil) == nil)
	for batch := range x.queue {
		due := time.After(batchDelay)
		for more := true; more && len(batch) < maxBatch; {
			var span message
			select {
			case span, more = <-x.queue:
				batch = append(batch, span...)
			case <-due:
				more = false
			}
		}
		err := x.send(ctx, exportRequest(x.resource, batch))
		x.healthy.Store(err == nil)
		x.err = cmp.Or(x.err, err)
	}
}

func (x *exporter) send(ctx context.Context, body []byte) error {
	if scheme, _, _ := strings.Cut(strings.ToLower(x.url), "://"); scheme != "http" && scheme != "https" {
		return errors.New("the OTLP endpoint must start with http:// or https://")
	}
	if x.grpc {
		body = append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, x.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = x.header
	resp, err := x.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(io.Discard, io.LimitReader(resp.Body, maxBatch)); err != nil {
		return err
	}
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("the collector answered HTTP %d", resp.StatusCode)
	}
	if status := cmp.Or(resp.Trailer.Get("Grpc-Status"), resp.Header.Get("Grpc-Status")); x.grpc && status != "0" {
		return fmt.Errorf("the collector answered gRPC status %q", status)
	}
	return nil
}

func (x *exporter) close() error {
	if x.queue == nil {
		return nil
	}
	close(x.queue)
	patience := flushTime
	if x.healthy.Load() {
		patience = provenTime
	}
	timer := time.AfterFunc(cmp.Or(x.patience, patience), func() { x.abort(errors.New("the collector did not answer in time")) })
	defer timer.Stop()
	<-x.done
	if x.err == nil && x.dropped {
		return errors.New("the collector did not keep up")
	}
	return x.err
}
