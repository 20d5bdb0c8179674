package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// lastOutput is how long a process that has left the build's group may hold its pipe.
const lastOutput = 10 * time.Second

// folderPrefix starts the name of each build's folder.
const folderPrefix = "outrigger-build-"

// job is the work of one build.
type job struct {
	build *build
	// step names what is being done, as the reason for a failure.
	step     string
	revision *revision

	home   string
	output *os.File
	group  *group
}

// run does the work in a new folder, while relay reads the output.
func (j *job) run(ctx context.Context, workDir string, relay func(context.Context, *os.File) error) (err error) {
	j.step = "ExecutorFailed"
	if j.home, err = os.MkdirTemp(workDir, folderPrefix); err != nil {
		return err
	}
	defer removeAll(j.home)
	pipe, output, err := os.Pipe()
	if err != nil {
		return err
	}
	j.output = output
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	relayed := make(chan error, 1)
	go func() {
		relayed <- relay(ctx, pipe)
		pipe.Close()
		stop()
	}()
	context.AfterFunc(ctx, func() { pipe.Close() })

	if j.group, err = newGroup(ctx); err == nil {
		err = j.steps()
		j.group.end()
	}
	if err != nil {
		j.say("error: %v", err)
	}
	output.Close()
	defer time.AfterFunc(lastOutput, func() { pipe.Close() }).Stop()
	if lost := <-relayed; err == nil {
		return lost
	}
	return err
}

func (j *job) say(format string, args ...any) {
	fmt.Fprintf(j.output, format+"\n", args...)
}

func (j *job) steps() error {
	source, command := j.build.Spec.Source, j.build.command()
	dir := filepath.Join(j.home, "src")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if source.Git != nil {
		j.step = "FetchSourceFailed"
		if source.SourceSecret != nil {
			return errors.New("this executor reads no Secrets; remove sourceSecret")
		}
		if err := j.clone(dir, source.Git); err != nil {
			return err
		}
	}
	j.step = "InvalidContextDirectory"
	inside, err := os.OpenInRoot(dir, filepath.Join(".", source.ContextDir)+"/.")
	if err != nil {
		return fmt.Errorf("the source has no folder %q", source.ContextDir)
	}
	inside.Close()
	if command == nil {
		j.say("There is no post-commit hook to run.")
		return nil
	}
	j.step = "PostCommitHookFailed"
	env, err := j.environment()
	if err != nil {
		return err
	}
	j.say("Running the post-commit hook ...")
	cmd := j.group.command(filepath.Join(dir, source.ContextDir), env, j.output, command...)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the post-commit hook failed: %w", err)
	}
	return nil
}

// command returns the post-commit hook's arguments, or nil.
func (b *build) command() []string {
	hook := b.Spec.PostCommit
	if hook.Script != "" {
		script := strings.ReplaceAll(strings.TrimPrefix(hook.Script, "\ufeff"), "\r\n", "\n") // as an editor may have saved it
		hook.Command = []string{"/bin/sh", "-c", "--", script, "/bin/sh"}
	}
	if len(hook.Command)+len(hook.Args) == 0 {
		return nil
	}
	return slices.Concat(hook.Command, hook.Args)
}

// baseEnvironment holds none of the plugin's own variables but PATH.
func (j *job) baseEnvironment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + j.home, "TMPDIR=" + j.home}
}

// environment is the hook's. Git never sees the variables that a build sets.
func (j *job) environment() ([]string, error) {
	b, s := j.build, j.build.Spec.Strategy
	env := append(j.baseEnvironment(), "OPENSHIFT_BUILD_NAME="+b.Name, "OPENSHIFT_BUILD_NAMESPACE="+b.Namespace)
	if j.revision != nil {
		env = append(env, "OPENSHIFT_BUILD_COMMIT="+j.revision.Git.Commit)
	}
	for _, v := range slices.Concat(s.Docker.Env, s.Source.Env, s.Custom.Env, s.Pipeline.Env) {
		if v.ValueFrom != nil {
			return nil, fmt.Errorf("this executor does not read valueFrom; give the variable %q a value", v.Name)
		}
		env = append(env, v.Name+"="+v.Value)
	}
	return env, nil
}

// removeLeftovers removes the folders of builds that a crash or a power cut ended.
func removeLeftovers(workDir string) {
	entries, _ := os.ReadDir(workDir) // the first build reports a folder that cannot be used
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), folderPrefix) {
			removeAll(filepath.Join(workDir, entry.Name()))
		}
	}
}

// removeAll also removes folders that a build has made read-only, as Go's module cache is.
func removeAll(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir) // the next start tries again
}
