package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// lastOutput is how long a process that has left the build's group may hold its pipe.
const lastOutput = 10 * time.Second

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
func (j *job) run(ctx context.Context, workDir string, relay func(context.Context, *os.File) error) error {
	j.step = "ExecutorFailed"
	home, err := os.MkdirTemp(workDir, folderPrefix)
	if err != nil {
		return err
	}
	defer removeAll(home)
	pipe, output, err := os.Pipe()
	if err != nil {
		return err
	}
	j.home, j.output = home, output

	// The work and the relay end together: a report that is refused kills the
	// processes, and closing the pipe frees a relay that waits for output.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { pipe.Close() })
	relayed := make(chan error, 1)
	go func() {
		defer stop()
		relayed <- relay(ctx, pipe)
	}()

	failure := j.steps(ctx)
	if failure != nil {
		j.say("error: %v", failure)
	}
	output.Close()
	patience := time.AfterFunc(lastOutput, func() { pipe.Close() })
	defer patience.Stop()
	return cmp.Or(failure, <-relayed)
}

// steps returns once all the processes that it has started have ended.
func (j *job) steps(ctx context.Context) (err error) {
	if j.group, err = newGroup(); err != nil {
		return err
	}
	defer j.group.end()
	source, dir := j.build.Spec.Source, filepath.Join(j.home, "src")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}

	if source.Git != nil {
		j.step = "FetchSourceFailed"
		if source.SourceSecret != nil {
			return errors.New("this executor reads no Secrets; remove sourceSecret")
		}
		if err := j.clone(ctx, dir, source.Git); err != nil {
			return err
		}
	}

	j.step = "InvalidContextDirectory"
	inside, err := os.OpenInRoot(dir, filepath.Join(".", source.ContextDir)+"/.") // no link can lead out
	if err != nil {
		return fmt.Errorf("the source has no folder %q", source.ContextDir)
	}
	inside.Close()

	j.step = "PostCommitHookFailed"
	return j.runHook(ctx, filepath.Join(dir, source.ContextDir))
}

func (j *job) runHook(ctx context.Context, dir string) error {
	command := j.build.command()
	if command == nil {
		j.say("There is no post-commit hook to run.")
		return nil
	}
	env, err := j.environment()
	if err != nil {
		return err
	}
	j.say("Running the post-commit hook ...")
	if err := j.group.command(ctx, dir, env, j.output, command...).Run(); err != nil {
		return fmt.Errorf("the post-commit hook failed: %w", err)
	}
	return nil
}

// say adds a line to the build's log.
func (j *job) say(format string, args ...any) {
	fmt.Fprintf(j.output, format+"\n", args...)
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
