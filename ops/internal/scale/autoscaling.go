package scale

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

const groupForm = "asg://REGION/GROUP"

// A group is an EC2 Auto Scaling group, in the account that the AWS CLI would use.
type group struct{ region, name string }

func parseGroup(u *url.URL) (Target, error) {
	g := group{u.Host, strings.TrimPrefix(u.Path, "/")}
	if !isObjectName(g.region) || g.name == "" || u.RawQuery != "" {
		return nil, errors.New("--target wants " + groupForm)
	}
	return g, nil
}

func (g group) String() string           { return "asg://" + g.region + "/" + g.name }
func (g group) queryValues() queryValues { return queryValues{Name: g.name} }

func (g group) connect(ctx context.Context) (*autoscaling.Client, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(g.region), config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(30*time.Second)))
	return autoscaling.NewFromConfig(cfg), err
}

// Read gives the minimum if the group has a scaling policy, since that would undo a change of the desired capacity.
func (g group) Read(ctx context.Context, marked bool) (State, error) {
	client, err := g.connect(ctx)
	if err != nil {
		return State{}, err
	}
	var policies []types.ScalingPolicy
	for pages := autoscaling.NewDescribePoliciesPaginator(client, &autoscaling.DescribePoliciesInput{AutoScalingGroupName: &g.name}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return State{}, err
		}
		policies = append(policies, page.ScalingPolicies...)
	}
	found, err := client.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{g.name}})
	if err != nil {
		return State{}, err
	} else if len(found.AutoScalingGroups) == 0 {
		return State{}, errors.New("there is no such group in this account and region")
	}
	sizes := found.AutoScalingGroups[0]
	state := State{Setting: "the desired capacity", Capacity: int(aws.ToInt32(sizes.DesiredCapacity)), Ceiling: int(aws.ToInt32(sizes.MaxSize)), Units: unitsOf(sizes), marked: marked}
	for _, tag := range sizes.Tags {
		if marked && aws.ToString(tag.Key) == markName {
			state.mark = aws.ToString(tag.Value)
		}
	}
	if i := slices.IndexFunc(policies, func(p types.ScalingPolicy) bool { return p.Enabled == nil || *p.Enabled }); i >= 0 {
		state.Setting, state.Capacity, state.autoscaler = "the minimum size", int(aws.ToInt32(sizes.MinSize)), aws.ToString(policies[i].PolicyName)
	}
	return state, nil
}

// unitsOf returns the largest weight, with which a group has at least as many instances as are needed, whatever their types.
func unitsOf(g types.AutoScalingGroup) (largest int) {
	if kind := aws.ToString(g.DesiredCapacityType); kind != "" && kind != "units" {
		return unknownUnits
	} else if g.MixedInstancesPolicy == nil || g.MixedInstancesPolicy.LaunchTemplate == nil {
		return 0
	}
	for _, override := range g.MixedInstancesPolicy.LaunchTemplate.Overrides {
		weight, _ := strconv.Atoi(aws.ToString(override.WeightedCapacity)) // 0 if it has none
		largest = max(largest, weight)
	}
	return largest
}

// Set reads again, since AWS has no conditional write. That leaves one round trip in which another's raise could be undone.
// If it stops before the tag is written, the new size counts as the owner's own, and is never lowered.
func (g group) Set(ctx context.Context, from State, capacity int, mark string) error {
	client, err := g.connect(ctx)
	if err != nil {
		return err
	}
	if now, err := g.Read(ctx, from.marked); err != nil {
		return err
	} else if now != from {
		return errChanged
	}
	once := func(o *autoscaling.Options) { o.Retryer = aws.NopRetryer{} } // a retry would write long after that reading
	switch size := aws.Int32(int32(capacity)); {
	case capacity == from.Capacity:
	case from.autoscaler != "":
		_, err = client.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &g.name, MinSize: size}, once)
	default:
		_, err = client.SetDesiredCapacity(ctx, &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: &g.name, DesiredCapacity: size}, once)
	}
	if err != nil || mark == from.mark {
		return err
	}
	tag := types.Tag{ResourceType: new("auto-scaling-group"), ResourceId: &g.name, Key: new(markName), Value: &mark, PropagateAtLaunch: new(false)}
	if _, err := client.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: []types.Tag{tag}}); err != nil {
		return fmt.Errorf("the size is set, but without its tag it will not be lowered: %w", err)
	}
	return nil
}
