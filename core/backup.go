package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/admin"
	"github.com/outrigger-project/outrigger/core/internal/backup"
	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/store/bolt"
)

// BackupOptions adjusts Backup.
type BackupOptions struct {
	// KeyFile is the EncryptionConfig.KeyFile of a server that is stopped. One that
	// runs goes by its own.
	KeyFile string
	// IncludeKeyFile adds the key file even if it is kept outside the data directory.
	IncludeKeyFile bool
	// Progress, if set, gets lines of text for a person to read.
	Progress io.Writer
}

type backupArguments struct {
	IncludeKeyFile bool `json:"includeKeyFile,omitempty"`
}

const takeBackup admin.Stream[backupArguments] = "backup"

// Backup writes the objects and keys in a data directory as of one moment, whether or
// not a server runs on it, and checks what it writes. That is as secret as the keys are.
func Backup(ctx context.Context, dataDir string, to io.Writer, opts BackupOptions) error {
	if dataDir == "" {
		return errNoDataDir
	}
	out := orDiscard(opts.Progress)
	meter := startMeter(out, "Backing up")
	defer meter.stop()
	var found backupContents
	receive := func(from io.Reader) (err error) {
		copied := &firstFailure{to: to}
		from = io.TeeReader(from, copied)
		if found, err = readBackup(ctx, from, meter); err == nil {
			_, err = io.Copy(io.Discard, from)
		}
		if err != nil && copied.err == nil {
			return fmt.Errorf("the backup broke off, as when the server stops meanwhile: %w", err)
		}
		return copied.err
	}
	err := takeBackup.Call(ctx, dataDir, backupArguments{opts.IncludeKeyFile}, receive)
	if errors.Is(err, ErrNotRunning) {
		err = onStore(dataDir, opts.KeyFile, func(path string) error {
			source := backup.Source{
				DataDir: dataDir, KeyFile: opts.KeyFile, IncludeKeyFile: opts.IncludeKeyFile, Release: Version().GitVersion,
				Dump: func() (*os.File, error) { return bolt.Dump(ctx, path, meter.set) },
			}
			return piped(source.Write, receive)
		})
	}
	if meter.stop(); err != nil {
		return err
	}
	fmt.Fprintf(out, "Backed up %d records.\n", found.Records)
	found.remark(out)
	return nil
}

// firstFailure tells the writer's error from the reader's, which a TeeReader mixes.
type firstFailure struct {
	to  io.Writer
	err error
}

func (f *firstFailure) Write(data []byte) (n int, _ error) {
	n, f.err = f.to.Write(data)
	return n, f.err
}

// piped has read take what write writes.
func piped(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(w)
		w.CloseWithError(err)
		written <- err
	}()
	err := read(r)
	r.Close()
	if failure := <-written; failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		return failure
	}
	return err
}

// Backup is the function Backup for a server in this process, which needs no socket.
func (s *Server) Backup(ctx context.Context, to io.Writer, includeKeyFile bool) error {
	if s.local == nil {
		return errOnReplica
	}
	s.saveHistory(ctx)
	return backup.Source{
		DataDir: s.cfg.DataDir, KeyFile: s.cfg.Encryption.KeyFile, IncludeKeyFile: includeKeyFile, Release: Version().GitVersion,
		Dump: func() (*os.File, error) { return s.local.Dump(ctx) },
	}.Write(to)
}

func (s *Server) serveBackupCommand(socket *admin.Server) {
	takeBackup.Serve(socket, func(ctx context.Context, args backupArguments, to io.Writer) error {
		err := s.Backup(ctx, to, args.IncludeKeyFile)
		if err == nil {
			s.cfg.Logger.Info("gave out a backup", "includeKeyFile", args.IncludeKeyFile)
		}
		return err
	})
}

type backupContents struct {
	bolt.Report
	taken      time.Time
	hasKeyFile bool
}

func readBackup(ctx context.Context, from io.Reader, meter *meter) (backupContents, error) {
	archive, err := backup.Open(from)
	if err != nil {
		return backupContents{}, err
	}
	report, err := bolt.CheckDump(ctx, archive.Records, meter.set)
	return backupContents{report, archive.Taken, archive.HasKeyFile()}, err
}

func (c backupContents) remark(out io.Writer) {
	if c.hasKeyFile {
		fmt.Fprintln(out, "The backup holds the server's keys and the key to its Secrets: keep it private.")
	} else {
		fmt.Fprintln(out, "The backup holds the server's keys: keep it private. Its Secrets need the key file, which is not in it.")
	}
	listDamaged(out, c.Report)
}

// CheckBackup reads a whole backup, and returns why Restore would refuse it as damaged.
// progress, if it is not nil, gets lines of text for a person to read.
func CheckBackup(ctx context.Context, from io.Reader, progress io.Writer) error {
	out := orDiscard(progress)
	meter := startMeter(out, "Checking")
	found, err := readBackup(ctx, from, meter)
	if meter.stop(); err != nil {
		return fmt.Errorf("the backup is unusable: %w", err)
	}
	fmt.Fprintf(out, "The backup is whole: %d records, of %s.\n", found.Records, found.taken.Format(time.RFC3339))
	found.remark(out)
	return nil
}

// RestoreOptions adjusts Restore.
type RestoreOptions struct {
	// KeyFile is the server's EncryptionConfig.KeyFile. It gains the backup's keys.
	KeyFile string
	// Progress, if set, gets lines of text for a person to read.
	Progress io.Writer
}

// Restore makes a data directory, which may be new but has no server running, hold a
// backup. It replaces nothing until it has checked all, and if it is cut short after
// that, the next start finishes it. Clients list again, and what was revoked in that
// directory stays so.
func Restore(ctx context.Context, dataDir string, from io.Reader, opts RestoreOptions) error {
	if dataDir == "" {
		return errNoDataDir
	}
	archive, err := backup.Open(from)
	if err != nil {
		return fmt.Errorf("the backup is unusable: %w; nothing has been replaced", err)
	}
	if err := makeDataDir(dataDir); err != nil {
		return err
	}
	if err := checkOwner(dataDir); err != nil {
		return err
	}
	out := orDiscard(opts.Progress)
	return whileStopped(dataDir, opts.KeyFile, func(string) error {
		meter := startMeter(out, "Restoring")
		done, err := archive.Restore(ctx, dataDir, opts.KeyFile, meter.set)
		switch meter.stop(); {
		case errors.Is(err, backup.ErrUnfinished):
			return err
		case atomicfile.NoSpace(err):
			return fmt.Errorf("restore: %w; nothing has been replaced. It takes room for a second store, so free some, or move %s to another disk", err, storeFile)
		case err != nil:
			return fmt.Errorf("restore the backup: %w; nothing has been replaced", err)
		}
		fmt.Fprintf(out, "Restored %d records, of %s. Clients will list again.\n", done.Records, archive.Taken.Format(time.RFC3339))
		if done.SameMachine {
			fmt.Fprintln(out, "The backup is from this machine, which keeps its present keys and revocations.")
		}
		if holds(dataDir, backup.FormerDir) {
			fmt.Fprintf(out, "What was replaced is in %s; delete that once you are content.\n", filepath.Join(dataDir, backup.FormerDir))
		}
		if done.Locked != nil {
			fmt.Fprintf(out, "Warning: %v\n", done.Locked)
		}
		listDamaged(out, done.Report)
		return nil
	})
}
