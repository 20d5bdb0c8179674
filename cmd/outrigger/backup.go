package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/core"
)

// standardStream in place of a file's name is standard input or output.
const standardStream = "-"

func backupCommand() *cobra.Command {
	var opts core.BackupOptions
	cmd := &cobra.Command{
		Use:   "backup --data-dir DIR FILE",
		Short: "Write a server's objects and keys to a new FILE, or to - for standard output, while it runs or not",
		Args:  arguments("FILE"),
	}
	dataDir := dataDirFlag(cmd)
	cmd.Flags().BoolVar(&opts.IncludeKeyFile, "include-key-file", false, "add the key to Secrets even if it is kept outside the data folder")
	cmd.Flags().StringVar(&opts.KeyFile, "encryption-key-file", "", "the `file` with that key, if the server is stopped and keeps it elsewhere")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dataDir == "" {
			return errNoDataDir
		}
		take := func(to io.Writer) error { return core.Backup(cmd.Context(), *dataDir, to, opts) }
		if opts.Progress = cmd.ErrOrStderr(); args[0] != standardStream {
			return writeNew(args[0], take)
		}
		if isTerminal(cmd.OutOrStdout()) {
			return errors.New("standard output is a terminal, and a backup is binary and secret; name a file, or a pipe")
		}
		return take(cmd.OutOrStdout())
	}
	return cmd
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	null, _ := os.Stat(os.DevNull)
	return err == nil && info.Mode()&fs.ModeCharDevice != 0 && !os.SameFile(info, null)
}

// writeNew gives the file its name only once it is whole and durable.
func writeNew(path string, write func(io.Writer) error) (err error) {
	if _, err := os.Lstat(path); err == nil {
		return occupied(path)
	}
	defer func() {
		if isDiskFull(err) {
			err = fmt.Errorf("%w; no backup was made, so free some room, or write it to another disk or a pipe", err)
		}
	}()
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if isDiskFull(err) {
		return err
	} else if err != nil {
		return fmt.Errorf("create %s: %w; name a file in a folder that this user may write to", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// occupied says what to do about a path that a backup cannot take.
func occupied(path string) error {
	switch info, err := os.Stat(path); {
	case err != nil || info.Mode().IsRegular():
		return fmt.Errorf("%s exists already; choose another name, or move it away", path)
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a new file in it", path)
	}
	return fmt.Errorf("%s is a device or a pipe; give - in its place, and redirect standard output", path)
}

func restoreCommand() *cobra.Command {
	var opts core.RestoreOptions
	cmd := &cobra.Command{
		Use:   "restore --data-dir DIR FILE",
		Short: "Put the backup in FILE, or - for standard input, into a stopped server's folder or a new one",
		Args:  arguments("FILE"),
	}
	dataDir := dataDirFlag(cmd)
	cmd.Flags().StringVar(&opts.KeyFile, "encryption-key-file", "", "the `file` with the key to Secrets, if the server keeps it elsewhere")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dataDir == "" {
			return errNoDataDir
		}
		from, err := openBackup(cmd, args[0])
		if err != nil {
			return err
		}
		defer from.Close()
		opts.Progress = cmd.OutOrStdout()
		return core.Restore(cmd.Context(), *dataDir, from, opts)
	}
	return cmd
}

func openBackup(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == standardStream {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name the file of a backup, and give a data folder as --data-dir", path)
	}
	return os.Open(path)
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}
