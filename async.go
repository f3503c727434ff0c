package dlock

import (
	"context"
	"errors"
	"slices"
)

// releaseUnwatched takes note of a release that no Unlock waits for. Client.mu is held.
func (c *Client) releaseUnwatched(h *hold) {
	done := make(chan struct{})
	c.unwatched[h.key] = append(c.unwatched[h.key], done)
	h.afterRelease = func(err error) {
		close(done)
		// Only the list's start goes, so that callers can share it, and a crowd of readers costs no more than their number.
		if first := slices.IndexFunc(c.unwatched[h.key], func(done <-chan struct{}) bool { return !isClosed(done) }); first >= 0 {
			c.unwatched[h.key] = c.unwatched[h.key][first:]
		} else {
			delete(c.unwatched, h.key)
		}
		if err != nil && !errors.Is(err, ErrLost) { // a loss is logged as one
			c.later(func() {
				c.log.Warn("dlock: a release was never confirmed, so its lock lasts until it expires", "key", h.key, "cause", err)
			})
		}
	}
}

// unwatchedReleases returns a channel for each such release of keys, which is closed once that is over.
func (c *Client) unwatchedReleases(keys []string) (releases [][]<-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if pending := c.unwatched[key]; pending != nil {
			releases = append(releases, pending)
		}
	}
	return releases
}

// awaitReleases waits for no longer than their Unlock would have, and reports false if ctx has ended.
func awaitReleases(ctx context.Context, releases [][]<-chan struct{}) bool {
	waiting, cancel := context.WithTimeout(ctx, unlockTimeout)
	defer cancel()
	for _, done := range slices.Concat(releases...) {
		select {
		case <-done:
		case <-waiting.Done():
		}
	}
	return ctx.Err() == nil
}
