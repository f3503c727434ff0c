package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/robfig/cron/v3"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/cronlock"
)

// A job is a task's schedule, which admins edit. An empty Spec turns it off.
type job struct {
	Name string `gorm:"primaryKey;size:64"`
	Spec string
}

// task returns the function that a job's name stands for, or nil.
func (a *app) task(name string) func(context.Context) error {
	return map[string]func(context.Context) error{
		"summarize": func(ctx context.Context) error {
			_, err := a.rebuildSummary(ctx)
			return err
		},
	}[name]
}

var specs = cron.NewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// editJob only stores the schedule. The request reaches one instance, and all must follow.
func (a *app) editJob(c *gin.Context) {
	edited := job{c.Param("name"), c.PostForm("spec")}
	if _, err := specs.Parse(edited.Spec); a.task(edited.Name) == nil || (err != nil && edited.Spec != "") {
		answer(c, "", refusal("There is no such job, or its schedule is malformed"))
		return
	}
	answer(c, "Saved", a.db.WithContext(c.Request.Context()).Save(&edited).Error)
}

// followJobs keeps this instance's scheduler as the table says, until ctx ends.
func (a *app) followJobs(ctx context.Context) {
	scheduled := make(map[string]string)
	for ctx.Err() == nil {
		var jobs []job
		err := a.db.WithContext(ctx).Find(&jobs).Error
		for _, j := range jobs {
			switch j.Spec {
			case scheduled[j.Name]: // unchanged
			case "":
				a.jobs.Remove(j.Name)
			default:
				_, refused := a.jobs.Replace(j.Name, j.Spec, a.task(j.Name))
				err = errors.Join(err, refused)
			}
			scheduled[j.Name] = j.Spec
		}
		if err != nil && ctx.Err() == nil {
			slog.Error("the jobs may be out of date", "cause", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// runJob runs a job at once, unless it is running on any instance.
func (a *app) runJob(c *gin.Context) {
	ctx, cancel := dlock.Detach(c.Request.Context()) // it goes on if the admin closes the page
	defer cancel()
	var err error = refusal("There is no such job")
	if task := a.task(c.Param("name")); task != nil {
		err = a.jobs.Guard.RunNow(ctx, c.Param("name"), task)
	}
	if errors.Is(err, cronlock.ErrStillRunning) {
		err = refusal("It is running already")
	}
	answer(c, "Done", err)
}
