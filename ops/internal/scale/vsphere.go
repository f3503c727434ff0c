package scale

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"regexp"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

const clonesForm = "vsphere://HOST/DATACENTER/vm/FOLDER/NAME?template=PATH&pool=PATH"

// clones are the machines NAME-1, NAME-2 and so on in one folder. A folder
// refuses a name twice, so whoever else clones cannot make too many.
type clones struct{ host, folder, name, template, pool string }

func parseClones(u *url.URL) (Target, error) {
	settings := u.Query()
	c := clones{u.Host, path.Dir(path.Clean(u.Path)), path.Base(u.Path), settings.Get("template"), settings.Get("pool")}
	if c.host == "" || path.Dir(c.folder) == c.folder || c.template == "" || c.pool == "" || len(settings) != 2 {
		return nil, errors.New("--target wants " + clonesForm + ", with paths as govc shows them")
	}
	return c, nil
}

func (c clones) String() string           { return "vsphere://" + c.host + path.Join(c.folder, c.name) }
func (c clones) queryValues() queryValues { return queryValues{Name: c.name} }

// A vcenter is a session, and what it found.
type vcenter struct {
	*vim25.Client
	folder, template, pool types.ManagedObjectReference
	members                map[string]mo.VirtualMachine
	running                int
}

func (c clones) connect(ctx context.Context, use func(*vcenter) error) error {
	transport := soap.NewClient(&url.URL{Scheme: "https", Host: c.host, Path: vim25.Path}, false)
	if authorities := os.Getenv("GOVC_TLS_CA_CERTS"); authorities != "" {
		if err := transport.SetRootCAs(authorities); err != nil {
			return err
		}
	}
	const patience = time.Minute
	looking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client, err := vim25.NewClient(looking, transport)
	if err != nil {
		return err
	}
	sessions := session.NewManager(client)
	if err := sessions.Login(looking, url.UserPassword(os.Getenv("GOVC_USERNAME"), os.Getenv("GOVC_PASSWORD"))); err != nil {
		return fmt.Errorf("signing in with GOVC_USERNAME and GOVC_PASSWORD: %w", err)
	}
	defer func() {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience/10)
		defer cancel()
		_ = sessions.Logout(leaving) // or it expires
	}()
	v := &vcenter{Client: client, members: make(map[string]mo.VirtualMachine)}
	if err := v.look(looking, c); err != nil {
		return err
	}
	return use(v)
}

func (v *vcenter) look(ctx context.Context, c clones) error {
	for _, wanted := range []struct {
		kind, path string
		ref        *types.ManagedObjectReference
	}{{"Folder", c.folder, &v.folder}, {"VirtualMachine", c.template, &v.template}, {"ResourcePool", c.pool, &v.pool}} {
		found, err := object.NewSearchIndex(v.Client).FindByInventoryPath(ctx, wanted.path)
		if err != nil {
			return err
		} else if found == nil || found.Reference().Type != wanted.kind {
			return fmt.Errorf("there is no %s at %s", wanted.kind, wanted.path)
		}
		*wanted.ref = found.Reference()
	}

	kinds := []string{"VirtualMachine"}
	children, err := view.NewManager(v.Client).CreateContainerView(ctx, v.folder, kinds, false) // it ends with the session
	if err != nil {
		return err
	}
	var machines []mo.VirtualMachine
	if err := children.Retrieve(ctx, kinds, []string{"name", "runtime.powerState"}, &machines); err != nil {
		return err
	}
	isMember := regexp.MustCompile(`^` + regexp.QuoteMeta(c.name) + `-[0-9]+$`).MatchString
	for _, machine := range machines {
		if isMember(machine.Name) {
			v.members[machine.Name] = machine
			if isRunning(machine) {
				v.running++
			}
		}
	}
	return nil
}

func isRunning(machine mo.VirtualMachine) bool {
	return machine.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn
}

func (c clones) Read(ctx context.Context, marked bool) (state State, err error) {
	if marked {
		return state, errors.New("--lower-after is not for vSphere, where nothing would drain a machine before it is turned off")
	}
	err = c.connect(ctx, func(v *vcenter) error {
		state = State{Setting: "the running machines", Capacity: v.running, Ceiling: noCeiling}
		return nil
	})
	return state, err
}

// Set only raises. It goes through the names in order: it starts a machine that is off, and clones one that is missing.
func (c clones) Set(ctx context.Context, from State, capacity int, _ string) error {
	return c.connect(ctx, func(v *vcenter) error {
		if v.running != from.Capacity {
			return errChanged
		}
		for number := 1; v.running < capacity; number++ {
			name := fmt.Sprintf("%s-%d", c.name, number)
			if !isRunning(v.members[name]) {
				if err := v.start(ctx, name); err != nil {
					return fmt.Errorf("starting %s, with %d running: %w", name, v.running, err)
				}
				v.running++
			}
		}
		return nil
	})
}

func (v *vcenter) start(ctx context.Context, name string) error {
	machine := v.members[name].Self
	if _, exists := v.members[name]; !exists {
		spec := types.VirtualMachineCloneSpec{Location: types.VirtualMachineRelocateSpec{Pool: &v.pool}}
		task, err := object.NewVirtualMachine(v.Client, v.template).Clone(ctx, object.NewFolder(v.Client, v.folder), name, spec)
		if err != nil {
			return err
		}
		done, err := task.WaitForResult(ctx)
		if err != nil {
			return err
		}
		machine, _ = done.Result.(types.ManagedObjectReference) // or else powering on fails
	}
	task, err := object.NewVirtualMachine(v.Client, machine).PowerOn(ctx)
	if err != nil {
		return err
	}
	return task.Wait(ctx)
}
