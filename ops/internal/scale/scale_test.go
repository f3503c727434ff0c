package scale

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/vmware/govmomi/object"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/ops/internal/forecast"
	"github.com/go-dlock/dlock/ops/internal/opstest"
	"github.com/go-dlock/dlock/ops/internal/prom"
)

func TestDemandIsThePeakOfTheHoursThatTheLeadTouches(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	history, uppers := forecast.History{Start: start.Add(-time.Hour), Hours: []float64{1}}, []float64{9, 2.1, 2.11, -1, 1e300}
	for _, c := range []struct {
		now, lead time.Duration
		needed    int
	}{{0, 0, 13}, {time.Hour, 59 * time.Minute, 3}, {90 * time.Minute, 30 * time.Minute, 4}, {3 * time.Hour, 0, 0}, {time.Hour, 3 * time.Hour, math.MaxInt32}} {
		p, now := Policy{Threshold: 0.7, Lead: c.lead}, start.Add(c.now)
		hours, err := p.Horizon(history, now)
		testenv.OK(t, err)
		var result forecast.Result
		for i, upper := range uppers[:hours] {
			result.Forecast = append(result.Forecast, forecast.Hour{Time: start.Add(time.Duration(i) * time.Hour), Upper: upper})
		}
		testenv.Equal(t, fmt.Sprint(c), p.Demand(&result, math.NaN(), now).Needed, c.needed)
		testenv.Equal(t, "with 10.5 now", p.Demand(&result, 10.5, now).Needed, max(c.needed, 15))
	}
	_, err := Policy{}.Horizon(history, start.Add(7*time.Hour))
	testenv.Contains(t, fmt.Sprint(err), "over 6 hours ago")
}

func parse(t *testing.T, text string) Target {
	target, err := Parse(text)
	testenv.OK(t, err)
	return target
}

func setenv(t *testing.T, settings ...string) {
	t.Setenv("HOME", t.TempDir())
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func settle(t *testing.T, target Target, needed, most int, apply bool) string {
	plan, err := Policy{Max: most}.Settle(t.Context(), target, Plan{Needed: needed}, apply)
	if err != nil {
		return err.Error()
	}
	return plan.Text()
}

func capacity(t *testing.T, target Target) int {
	state, err := target.Read(t.Context(), false)
	testenv.OK(t, err)
	return state.Capacity
}

// overtaken has another raise it between the first reading and the write.
type overtaken struct {
	Target
	by int
}

func (o *overtaken) Set(ctx context.Context, from State, capacity int, mark string) error {
	if by := o.by; by > 0 {
		o.by = 0
		if o.Target.Set(ctx, from, by, from.mark) != nil {
			return os.ErrInvalid
		}
	}
	return o.Target.Set(ctx, from, capacity, mark)
}

// wantOnlyRaises takes a target from 1 to 7.
func wantOnlyRaises(t *testing.T, target Target, setting string) {
	t.Helper()
	for _, step := range []struct {
		target       Target
		needed, most int
		apply        bool
		said         string
		after        int
	}{
		{target, 3, 9, false, "Would raise " + setting + " from 1 to 3", 1},
		{target, 3, 9, true, "Raised " + setting + " from 1 to 3", 3},
		{target, 3, 9, true, "Left " + setting + " at 3", 3},
		{target, 2, 9, true, "Left", 3},
		{target, 9, 2, true, "6 short, because of --max", 3},
		{target, 9, 4, true, "5 short, because of --max", 4},
		{&overtaken{target, 7}, 5, 9, true, "Left " + setting + " at 7", 7},
	} {
		testenv.Contains(t, settle(t, step.target, step.needed, step.most, step.apply), step.said)
		testenv.Equal(t, "the capacity after "+step.said, capacity(t, target), step.after)
	}
}

// wantLowersOnlyItsOwn takes a target whose owner has set 2, and whose own maximum is 8.
func wantLowersOnlyItsOwn(t *testing.T, target Target) {
	t.Helper()
	const unknown, byOwner = -1, -2
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, step := range []struct{ minute, needed, after int }{
		{0, 1, 2}, {90, 1, 2}, // nothing of ours
		{100, 5, 5}, {110, 8, 8},
		{120, 3, 8}, {150, 8, 8}, {160, 3, 8}, {190, 6, 8}, {219, 3, 8}, {220, 3, 6}, // the most that it needed in the hour
		{230, 1, 6}, {280, unknown, 6}, {300, 1, 6}, {360, 1, 2}, {500, 0, 2}, // never under the owner's
		{510, 7, 7}, {520, 1, 7}, {530, byOwner, 4}, {600, 1, 4}, {610, byOwner, 7}, {700, 1, 7}, {800, 1, 7},
	} {
		plan := Plan{Needed: max(0, step.needed), Present: new(0.0), at: start.Add(time.Duration(step.minute) * time.Minute)}
		switch step.needed {
		case byOwner:
			state, err := target.Read(t.Context(), false)
			testenv.OK(t, err)
			testenv.OK(t, target.Set(t.Context(), state, step.after, ""))
			continue
		case unknown:
			plan.Present = nil
		}
		_, err := Policy{Max: 9, LowerAfter: time.Hour}.Settle(t.Context(), target, plan, true)
		testenv.OK(t, err)
		testenv.Equal(t, fmt.Sprint("the capacity at minute ", step.minute), capacity(t, target), step.after)
	}
}

func TestKubernetes(t *testing.T) {
	cluster := opstest.StartCluster(t)
	setenv(t, "KUBECONFIG="+cluster.Kubeconfig)
	const autoscalers = "/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers"
	autoscale := func(name, kind, deployment string) {
		cluster.Send(t, "POST "+autoscalers, fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"maxReplicas":8,"scaleTargetRef":{"apiVersion":"apps/v1","kind":%q,"name":%q}}}`, name, kind, deployment))
	}
	cluster.Deploy(t, "web", 1)
	cluster.Deploy(t, "api", 6)
	cluster.Deploy(t, "off", 0)
	autoscale("namesake", "StatefulSet", "web")
	autoscale("api-cpu", "Deployment", "api")
	autoscale("off", "Deployment", "off")

	wantOnlyRaises(t, parse(t, "k8s://shop/web"), "the replicas")
	testenv.Contains(t, cluster.Send(t, "GET "+opstest.Deployments+"/web", ""), `"spec":{"replicas":7`)
	api := parse(t, "k8s://shop/api")
	wantOnlyRaises(t, api, "the minimum of the autoscaler api-cpu")
	testenv.Contains(t, settle(t, api, 20, 30, true), "12 short, because of its own maximum", "from 7 to 8")
	testenv.Contains(t, cluster.Send(t, "GET "+autoscalers+"/api-cpu", ""), `"minReplicas":8,"maxReplicas":8`)
	testenv.Contains(t, cluster.Send(t, "GET "+opstest.Deployments+"/api", ""), `"spec":{"replicas":6`)

	for _, name := range []string{"plain", "scaled", "keda"} {
		cluster.Deploy(t, name, 2)
	}
	wantLowersOnlyItsOwn(t, parse(t, "k8s://shop/plain"))
	autoscale("scaled", "Deployment", "scaled")
	cluster.Send(t, "PATCH "+autoscalers+"/scaled", `{"spec":{"minReplicas":2}}`)
	wantLowersOnlyItsOwn(t, parse(t, "k8s://shop/scaled"))
	autoscale("keda-hpa-orders", "Deployment", "keda")
	cluster.Send(t, "PATCH "+autoscalers+"/keda-hpa-orders", `{"metadata":{"ownerReferences":[{"apiVersion":"keda.sh/v1alpha1","kind":"ScaledObject","name":"orders","uid":"1","controller":true}]}}`)
	testenv.Contains(t, settle(t, parse(t, "k8s://shop/keda"), 5, 9, true), "KEDA owns", "minReplicaCount in the ScaledObject orders")

	autoscale("api-queue", "Deployment", "api")
	testenv.Contains(t, settle(t, api, 2, 9, true), "both api-cpu and api-queue")
	testenv.Contains(t, settle(t, parse(t, "k8s://shop/off"), 2, 9, true), "turns its autoscaler off off")
	testenv.Contains(t, settle(t, parse(t, "k8s://shop/typo"), 2, 9, true), `"typo" not found`)
}

func TestAutoScalingGroups(t *testing.T) {
	setenv(t, opstest.AWSSettings(opstest.StartMoto(t))...)
	client, err := group{region: "eu-west-1"}.connect(t.Context())
	testenv.OK(t, err)
	_, err = client.CreateLaunchConfiguration(t.Context(), &autoscaling.CreateLaunchConfigurationInput{LaunchConfigurationName: new("web"), ImageId: new("ami-12c6146b"), InstanceType: new("t3.micro")})
	testenv.OK(t, err)
	for name, desired := range map[string]int32{"plain group": 1, "tracking": 6, "lowered": 2} {
		_, err = client.CreateAutoScalingGroup(t.Context(), &autoscaling.CreateAutoScalingGroupInput{
			AutoScalingGroupName: &name, LaunchConfigurationName: new("web"), AvailabilityZones: []string{"eu-west-1a"}, MinSize: new(int32(1)), MaxSize: new(int32(8)), DesiredCapacity: &desired,
		})
		testenv.OK(t, err)
	}
	_, err = client.PutScalingPolicy(t.Context(), &autoscaling.PutScalingPolicyInput{AutoScalingGroupName: new("tracking"), PolicyName: new("in"), AdjustmentType: new("ChangeInCapacity"), ScalingAdjustment: new(int32(-1))})
	testenv.OK(t, err)
	sizes := func(name string) string {
		found, err := client.DescribeAutoScalingGroups(t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})
		testenv.OK(t, err)
		return fmt.Sprint(*found.AutoScalingGroups[0].MinSize, len(found.AutoScalingGroups[0].Instances))
	}

	plain := parse(t, "asg://eu-west-1/plain group")
	wantOnlyRaises(t, plain, "the desired capacity")
	testenv.Contains(t, settle(t, plain, 20, 30, true), "its own maximum", "from 7 to 8")
	testenv.Equal(t, "its minimum and instances", sizes("plain group"), "1 8")
	wantOnlyRaises(t, parse(t, "asg://eu-west-1/tracking"), "the minimum size")
	testenv.Equal(t, "its minimum and instances", sizes("tracking"), "7 7")
	testenv.Contains(t, settle(t, parse(t, "asg://us-east-1/tracking"), 2, 9, true), "no such group")
	wantLowersOnlyItsOwn(t, parse(t, "asg://eu-west-1/lowered"))
}

// The group is as AWS documents one with weights, since moto's launch templates need the client of EC2.
func TestGroupWithWeightsCountsUnits(t *testing.T) {
	weighted := types.AutoScalingGroup{MixedInstancesPolicy: &types.MixedInstancesPolicy{LaunchTemplate: &types.LaunchTemplate{
		Overrides: []types.LaunchTemplateOverrides{{WeightedCapacity: new("4")}, {WeightedCapacity: new("2")}},
	}}}
	decide := func(g types.AutoScalingGroup, p Policy) string {
		plan := Plan{Needed: 5}
		if _, err := p.decide(&plan, State{Setting: "it", Capacity: 6, Ceiling: 100, Units: unitsOf(g)}); err != nil {
			return err.Error()
		}
		return plan.Text()
	}
	testenv.Contains(t, decide(weighted, Policy{Max: 9}), "At 4 a replica", "from 6 to 20")
	testenv.Contains(t, decide(weighted, Policy{Max: 4, Units: 2}), "2 short, because of --max", "from 6 to 8")
	byCPU := types.AutoScalingGroup{DesiredCapacityType: new("vcpu")}
	testenv.Contains(t, decide(byCPU, Policy{Max: 9}), "say with --replica-units")
	testenv.Contains(t, decide(byCPU, Policy{Max: 9, Units: 8}), "from 6 to 40")
	testenv.Contains(t, decide(types.AutoScalingGroup{}, Policy{Max: 9, Units: 8}), "counts replicas")
}

func TestVSphere(t *testing.T) {
	host, settings := opstest.StartVCenter(t, "right")
	setenv(t, settings...)
	named := func(name, template string) Target {
		return parse(t, "vsphere://"+host+"/DC0/vm/"+name+"?pool=/DC0/host/DC0_C0/Resources&template="+url.QueryEscape(template))
	}
	web := named("web", "/DC0/vm/DC0_H0_VM0")
	testenv.Contains(t, settle(t, named("web-api", "/DC0/vm/DC0_H0_VM0"), 2, 9, true), "from 0 to 2")
	testenv.Contains(t, settle(t, web, 1, 9, true), "from 0 to 1")
	wantOnlyRaises(t, web, "the running machines")

	inspect := func(use func(*vcenter) error) { testenv.OK(t, web.(clones).connect(t.Context(), use)) }
	inspect(func(v *vcenter) error {
		task, err := object.NewVirtualMachine(v.Client, v.members["web-3"].Self).PowerOff(t.Context())
		testenv.OK(t, err)
		return task.Wait(t.Context())
	})
	testenv.Contains(t, settle(t, web, 7, 9, true), "from 6 to 7")
	inspect(func(v *vcenter) error {
		testenv.Equal(t, "machines, and those running", fmt.Sprint(len(v.members), v.running), "7 7")
		return nil
	})

	testenv.Contains(t, settle(t, named("web", "/DC0/vm"), 9, 9, true), "no VirtualMachine at /DC0/vm")
	t.Setenv("GOVC_PASSWORD", "wrong")
	testenv.Contains(t, settle(t, web, 9, 9, true), "signing in with GOVC_USERNAME")
	t.Setenv("GOVC_TLS_CA_CERTS", "")
	testenv.Contains(t, settle(t, web, 9, 9, true), "certificate")
}

func TestShippedQueriesSumTheTargetAndNothingElse(t *testing.T) {
	var m opstest.Metrics
	now, odd := time.Now(), `we"b.(1)`
	add := func(name string, value float64, labels ...string) {
		record := map[bool]func(string, time.Time, time.Time, time.Duration, func(time.Time) float64){true: m.Counter, false: m.Gauge}[strings.HasSuffix(name, "_total")]
		record(name+opstest.Labels(labels...), now.Add(-10*time.Minute), now.Add(time.Minute), time.Minute, func(time.Time) float64 { return value })
	}
	for i, labels := range [][3]string{
		{"shop", "web-5d8f7b9c4-x2k4p", "app"}, {"shop", "web-5d8f7b9c4-zzzzz", "proxy"},
		{"shop", "web-5d8f7b9c4-x2k4p", ""}, {"shop", "web-5d8f7b9c4-x2k4p", "POD"}, {"shop", "web-api-5d8f7b9c4-x2k4p", "app"}, {"test", "web-5d8f7b9c4-x2k4p", "app"},
	} {
		add("container_cpu_usage_seconds_total", float64(int(1)<<i), "namespace", labels[0], "pod", labels[1], "container", labels[2])
	}
	for i, labels := range [][2]string{{odd, "user"}, {odd, "system"}, {odd, "idle"}, {"other", "user"}} {
		add("node_cpu_seconds_total", float64(int(1)<<i), "autoscaling_group", labels[0], "mode", labels[1])
	}
	for i, name := range []string{odd + "-1", odd + "-12", odd + "-template", `we"bx1-1`} {
		add("vmware_vm_cpu_usagemhz_average", float64(int(1)<<i), "vm_name", name)
	}
	server, err := prom.New(opstest.StartPrometheus(t, &m).URL, nil)
	testenv.OK(t, err)
	for name, target := range map[string]string{"kubernetes": "k8s://shop/web", "EC2": "asg://eu-west-1/" + odd, "vmware": "vsphere://host/DC/vm/" + odd + "?template=t&pool=p"} {
		query, err := Expand(name, parse(t, target))
		testenv.OK(t, err)
		sums, err := server.At(t.Context(), query, now)
		testenv.OK(t, err)
		testenv.Equal(t, query, fmt.Sprintf("%.3f", sums[0].Value), "3.000")
	}
}
