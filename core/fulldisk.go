package core

import (
	"context"
	"time"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// roomPause is how often the server looks for room for a file that it could not write.
const roomPause = 2 * time.Second

// whenRoom returns err unless that is a full disk's. Then it has write tried again in
// the background, until the disk has room.
func (s *Server) whenRoom(what string, err error, write func() error) error {
	if !atomicfile.NoSpace(err) {
		return err
	}
	s.cfg.Logger.Warn("the disk is full; going on, and writing "+what+" once there is room", "error", err)
	s.deferred = append(s.deferred, func(ctx context.Context) error {
		if err := awaitRoom(ctx, write); err == nil {
			s.cfg.Logger.Info("there is room again, and " + what + " is written")
		} else if ctx.Err() == nil {
			s.cfg.Logger.Error("cannot write "+what, "error", err)
		}
		return nil
	})
	return nil
}

func awaitRoom(ctx context.Context, write func() error) error {
	for pause(ctx, roomPause) {
		if err := write(); !atomicfile.NoSpace(err) {
			return err
		}
	}
	return ctx.Err()
}
