package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/admin"
	"github.com/outrigger-project/outrigger/core/internal/backup"
	"github.com/outrigger-project/outrigger/store/bolt"
)

// BackupOptions adjusts Backup.
type BackupOptions struct {
	_ [0]func() // not comparable, so that it can gain any field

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
	return checkedBackup(ctx, to, opts.Progress, func(receive func(io.Reader) error, meter *meter) error {
		err := takeBackup.Call(ctx, dataDir, backupArguments{opts.IncludeKeyFile}, receive)
		if !errors.Is(err, ErrNotRunning) {
			return err
		}
		return onStore(dataDir, opts.KeyFile, func(path string) error {
			source := backup.Source{
				DataDir: dataDir, KeyFile: opts.KeyFile, IncludeKeyFile: opts.IncludeKeyFile, Release: Version().GitVersion,
				Dump: func() (*os.File, error) { return bolt.Dump(ctx, path, meter.set) },
			}
			return piped(source.Write, receive)
		})
	})
}

// Backup is the function Backup for a server in this process, which needs no socket.
func (s *Server) Backup(ctx context.Context, to io.Writer, opts BackupOptions) error {
	return checkedBackup(ctx, to, opts.Progress, func(receive func(io.Reader) error, _ *meter) error {
		return piped(func(w io.Writer) error { return s.writeBackup(ctx, w, backupArguments{opts.IncludeKeyFile}) }, receive)
	})
}

// checkedBackup reads the backup that take hands to receive, as it copies it.
func checkedBackup(ctx context.Context, to, progress io.Writer, take func(receive func(io.Reader) error, meter *meter) error) error {
	out := orDiscard(progress)
	meter := startMeter(out, "Backing up")
	var found backupContents
	err := take(func(from io.Reader) (err error) {
		copied := &firstFailure{to: to}
		from = io.TeeReader(from, copied)
		if found, err = readBackup(ctx, from, meter); err == nil {
			_, err = io.Copy(io.Discard, from)
		}
		if err != nil && copied.err == nil {
			return fmt.Errorf("the backup broke off, as when the server stops meanwhile: %w", err)
		}
		return copied.err
	}, meter)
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

func (s *Server) writeBackup(ctx context.Context, to io.Writer, args backupArguments) error {
	if s.local == nil {
		return errOnReplica
	}
	s.saveHistory(ctx)
	return backup.Source{
		DataDir: s.cfg.DataDir, KeyFile: s.cfg.Encryption.KeyFile, IncludeKeyFile: args.IncludeKeyFile, Release: Version().GitVersion,
		Dump: func() (*os.File, error) { return s.local.Dump(ctx) },
	}.Write(to)
}

func (s *Server) serveBackupCommand(socket *admin.Server) {
	takeBackup.Serve(socket, func(ctx context.Context, args backupArguments, to io.Writer) error {
		err := s.writeBackup(ctx, to, args)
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
