package cost

import (
	"cmp"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// A placement is what manages a resource, as far as its tags tell.
type placement struct{ group, launchTemplate, namespace, deployment string }

func placementOf(tags map[string]string) placement {
	return placement{
		group: tag(tags, "aws:autoscaling:groupname"), launchTemplate: tag(tags, "aws:ec2launchtemplate:id"),
		namespace:  cmp.Or(tag(tags, "k8s-namespace"), tag(tags, "aws:eks:namespace")),
		deployment: cmp.Or(tag(tags, "k8s-workload-name"), tag(tags, "aws:eks:deployment")),
	}
}

// spotPods are the parts of a pod's spec that ask for Spot nodes, by a word of the provider's name.
var spotPods = [][2]string{
	{"aws", `{"nodeSelector":{"eks.amazonaws.com/capacityType":"SPOT"}}`},
	{"google", `{"nodeSelector":{"cloud.google.com/gke-spot":"true"}}`},
	{"microsoft", `{"nodeSelector":{"kubernetes.azure.com/scalesetpriority":"spot"},` +
		`"tolerations":[{"key":"kubernetes.azure.com/scalesetpriority","operator":"Equal","value":"spot","effect":"NoSchedule"}]}`},
}

// change returns the command that moves the resource to Spot, or "" for a cloud that it does not know.
// What the tags do not name is a variable, without which the shell refuses to run it.
func (p placement) change(provider string) string {
	provider = strings.NewReplacer("amazon", "aws", "azure", "microsoft", "gcp", "google").Replace(strings.ToLower(provider))
	argument := func(value, variable string) string {
		if value == "" || strings.HasPrefix(value, "-") || strings.Contains(value, "://") { // an option, or for aws a file to read
			return `"${` + variable + `:?}"`
		}
		return shellescape.Quote(value)
	}
	if strings.Contains(provider, "aws") && p.deployment == "" {
		return "aws autoscaling update-auto-scaling-group --auto-scaling-group-name " + argument(p.group, "GROUP") +
			` --mixed-instances-policy 'LaunchTemplate={LaunchTemplateSpecification={LaunchTemplateId='` + argument(p.launchTemplate, "LAUNCH_TEMPLATE") +
			`'}},InstancesDistribution={OnDemandPercentageAboveBaseCapacity=0,SpotAllocationStrategy=price-capacity-optimized}'`
	}
	for _, pod := range spotPods {
		if strings.Contains(provider, pod[0]) {
			return "kubectl --namespace " + argument(p.namespace, "NAMESPACE") + " patch deployment " + argument(p.deployment, "DEPLOYMENT") +
				` --patch '{"spec":{"template":{"spec":` + pod[1] + `}}}'`
		}
	}
	return ""
}
