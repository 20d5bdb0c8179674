package metrics

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/internal/ownapi"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

func (h *Handler) server() figures {
	v := h.Version
	all := figures{
		gauge(describe("kubernetes_build_info", "Always 1; its labels describe the build.", "major", "minor", "git_version", "go_version", "platform"),
			1, v.Major, v.Minor, v.GitVersion, v.GoVersion, v.Platform),
	}
	if h.Connections != nil {
		open, evicted := h.Connections.Counts()
		all = append(all,
			gauge(describe("outrigger_connections", "Connections that are open."), open),
			counter(describe("outrigger_connections_evicted_total", "Connections that were closed at a limit, to make room."), evicted))
	}
	if h.Audit == nil {
		return all
	}
	written, lost := h.Audit.Counts()
	missing := describe("apiserver_audit_error_total", "Audit events that are not in the log.", "cause")
	for cause, count := range lost {
		all = append(all, counter(missing, count, audit.Cause(cause).String()))
	}
	return append(all, counter(describe("apiserver_audit_event_total", "Audit events that were written."), written))
}

func (h *Handler) store(ctx context.Context) (all figures, _ error) {
	if h.StoreStatus != nil {
		all = storeFile(h.StoreStatus())
	}
	objects := describe("apiserver_storage_objects", "Objects that are stored.", "resource")
	for _, r := range h.Catalog.Table().Resources() {
		if !r.OwnsCollection() {
			continue
		}
		count, err := h.Store.Count(ctx, store.Query{Range: store.Range{Collection: r.Collection}})
		if err != nil {
			return all, err
		}
		all = append(all, gauge(objects, count, r.Collection))
	}
	return all, nil
}

func storeFile(st bolt.Status) figures {
	ifAny := func(text string) int { return min(len(text), 1) }
	return figures{
		gauge(describe("apiserver_storage_size_bytes", "The size of the store's file."), st.Size),
		gauge(describe("outrigger_store_used_bytes", "What of the store's file holds records, indexes and history."), st.Used),
		gauge(describe("outrigger_store_limit_bytes", "The size that the store's file may grow to, or 0 for any."), st.Limit),
		gauge(describe("outrigger_store_full", "1 while writes are refused for lack of room."), ifAny(st.Full)),
		gauge(describe("outrigger_store_damaged_records", "Records that are known to fail their checksums."), len(st.DamagedRecords)),
		counter(describe("outrigger_store_recoveries_total", "1 if this start has replaced a damaged store file."), uint64(ifAny(st.Recovery))), //nolint:gosec // it is 0 or 1
		gauge(describe("outrigger_store_snapshot_timestamp_seconds", "When the last good snapshot was taken, or 0."), max(st.Snapshot.Unix(), 0)),
		gauge(describe("outrigger_store_snapshot_failed", "1 if the last attempt at a snapshot has failed."), ifAny(st.SnapshotFailure)),
	}
}

// member is what is read of a Plugin or a Peer.
type member struct {
	Status struct {
		State    string            `json:"state"`
		Restarts int               `json:"restarts"`
		Memory   resource.Quantity `json:"memory"`
	} `json:"status"`
}

func (h *Handler) plugins(ctx context.Context) (figures, error) {
	all, plugins, err := h.byState(ctx, "plugins", "Plugins, by their state.", "Starting", "Running", "Sleeping", "Restarting", "Failed", "Disabled", "Absent")
	if all == nil {
		return nil, err
	}
	restarts, memory := 0, int64(0)
	for _, p := range plugins {
		restarts += p.Status.Restarts
		memory += p.Status.Memory.Value()
	}
	return append(all,
		gauge(describe("outrigger_plugin_restarts", "Restarts of the present plugins since the server started."), restarts),
		gauge(describe("outrigger_plugin_resident_memory_bytes", "The resident memory of all plugins."), memory),
	), nil
}

func (h *Handler) peers(ctx context.Context) (figures, error) {
	all, _, err := h.byState(ctx, "peers", "Peers and replicas, this server among them, by the state of their lease.", "Alive", "Left", "Lost")
	return all, err
}

// byState counts the objects of one of the server's own kinds. It returns nothing if
// that is turned off.
func (h *Handler) byState(ctx context.Context, plural, help string, states ...string) (all figures, _ []member, _ error) {
	var list struct {
		Items []member `json:"items"`
	}
	if err := h.Client.Call(ctx, http.MethodGet, ownapi.Prefix+plural, nil, &list); apierrors.IsNotFound(err) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	counts := map[string]int{}
	for _, item := range list.Items {
		counts[item.Status.State]++
	}
	desc := describe("outrigger_"+plural, help, "state")
	for _, state := range states {
		all = append(all, gauge(desc, counts[state], state))
	}
	return all, list.Items, nil
}
